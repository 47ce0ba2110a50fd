version: "2"

run:
  build-tags: [kind, adopt, postgres, deploy, browser]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errchkjson
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - gosec
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - sloglint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        libraries:
          files: ["**/libs/**"]
          deny:
            - pkg: github.com/tenure/tenure/operators
              desc: a library imports no program
            - pkg: github.com/tenure/tenure/services
              desc: a library imports no program
            - pkg: github.com/tenure/tenure/e2e
              desc: a library imports no program
            - pkg: github.com/tenure/tenure/tools
              desc: a library imports no program
        api-only:
          files: ["**/libs/**", "!**/libs/telemetry/**"]
          deny:
            - pkg: go.opentelemetry.io/otel/sdk
              desc: libraries use the OpenTelemetry API; programs choose the SDK
            - pkg: github.com/tenure/tenure/libs/telemetry
              desc: libraries do not import each other
        not-claim:
          files: ["**/libs/**", "!**/libs/claim/**"]
          deny:
            - pkg: github.com/tenure/tenure/libs/claim
              desc: libraries do not import each other
        not-api:
          files: ["**/libs/**", "!**/libs/api/**"]
          deny:
            - pkg: github.com/tenure/tenure/libs/api
              desc: libraries do not import each other
        not-ownership:
          files: ["**/libs/**", "!**/libs/ownership/**"]
          deny:
            - pkg: github.com/tenure/tenure/libs/ownership
              desc: libraries do not import each other
        not-candidate:
          files: ["**/libs/**", "!**/libs/candidate/**"]
          deny:
            - pkg: github.com/tenure/tenure/libs/candidate
              desc: libraries do not import each other
        not-sqlfence:
          files: ["**/libs/**", "!**/libs/sqlfence/**"]
          deny:
            - pkg: github.com/tenure/tenure/libs/sqlfence
              desc: libraries do not import each other
        operators:
          files: ["**/operators/**"]
          deny:
            - pkg: github.com/tenure/tenure/e2e
              desc: nothing imports e2e
            - pkg: github.com/tenure/tenure/services
              desc: only e2e imports another program
            - pkg: github.com/tenure/tenure/tools
              desc: only e2e imports another program
        children:
          files: ["**/operators/disaggregated/**"]
          deny:
            - pkg: k8s.io/client-go/kubernetes
              desc: reach children through an ownership.Client
            - pkg: k8s.io/client-go/dynamic
              desc: reach children through an ownership.Client
            - pkg: sigs.k8s.io/lws/client-go
              desc: reach children through an ownership.Client
        programs:
          files: ["**/services/**", "!**/e2e/tests/services/**"]
          deny:
            - pkg: github.com/tenure/tenure/e2e
              desc: nothing imports e2e
            - pkg: github.com/tenure/tenure/operators
              desc: only e2e imports another program
            - pkg: github.com/tenure/tenure/tools
              desc: only e2e imports another program
        tools:
          files: ["**/tools/cmd/**", "**/tools/internal/**"]
          deny:
            - pkg: github.com/tenure/tenure/e2e
              desc: nothing imports e2e
            - pkg: github.com/tenure/tenure/operators
              desc: only e2e imports another program
            - pkg: github.com/tenure/tenure/services
              desc: only e2e imports another program
        host:
          files: ["**/services/host/**"]
          deny:
            - pkg: github.com/tenure/tenure/services/tso
              desc: the host knows no particular service
            - pkg: github.com/tenure/tenure/services/scheduling
              desc: the host knows no particular service
            - pkg: github.com/tenure/tenure/libs/api/scheduling
              desc: the host knows no particular service
            - pkg: github.com/tenure/tenure/libs/api/tso
              desc: the host knows no particular service
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^client\.(Client|Reader|Writer|WithWatch|New|NewWithWatch)(\..*)?$
          msg: reach children through an ownership.Client
        - pattern: \.(GetClient|GetAPIReader|GetCache|Unscoped)$
          msg: reach children through an ownership.Client
    gosec:
      excludes:
        - G104 # errcheck's job
        - G115 # flags every integer conversion
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist:
        - github.com/tenure/tenure/libs/claim/internal/testkit
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path-except: operators/disaggregated/
        linters: [forbidigo]
      - path: operators/disaggregated/setup\.go
        linters: [forbidigo]
      - path: _test\.go
        linters: [revive]
        text: dot-imports

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/tenure/tenure]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
