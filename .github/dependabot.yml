version: 2
updates:
  - package-ecosystem: gomod
    directories: [/libs/telemetry, /services, /operators, /tools, /e2e]
    schedule: {interval: weekly}
    groups:
      programs: {patterns: ["*"]}
  # These take only security updates: libraries require the oldest versions that they support, and tools are pinned.
  - package-ecosystem: gomod
    directories: [/libs/api, /libs/candidate, /libs/claim, /libs/ownership, /libs/sqlfence, "/tools/pinned/*"]
    schedule: {interval: weekly}
    open-pull-requests-limit: 0
  - package-ecosystem: github-actions
    directory: /
    schedule: {interval: monthly}
