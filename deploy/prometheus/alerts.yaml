# docs/reference/observability.md says what to do about each alert. The rules use the "job" label to
# tell services apart.
groups:
  - name: tenure
    rules:
      - alert: TenureNoPrimary
        expr: sum by (job) (tenure_election_primary) == 0
        for: 30s
        labels: {severity: page}
      - alert: TenurePrimaryCannotServe
        expr: sum by (job) (tenure_host_stalled) > 0
        for: 30s
        labels: {severity: page}
      - alert: TenureTermsAreLost
        expr: sum by (job, cause) (increase(tenure_election_terms_ended_total{cause=~"expired|revoked|no_space"}[15m])) > 2
        labels: {severity: ticket}
      - alert: TenureStoreDown
        expr: sum by (job) (tenure_scheduling_stores{state="down"}) > 0
        for: 10m
        labels: {severity: ticket}
      - alert: TenureReportDisputed
        expr: sum by (job) (tenure_scheduling_disputes) > 0
        for: 2m
        labels: {severity: ticket}
      - alert: TenureNameHeld
        expr: sum by (job, kind) (increase(tenure_ownership_refusals_total{reason="foreign", verb="create"}[15m])) > 0
        for: 30m
        labels: {severity: ticket}
      - alert: TenureNoLeader
        expr: sum by (job) (tenure_candidate_leading) == 0
        for: 2m
        labels: {severity: page}
      - alert: TenureNobodyElects
        expr: max by (job) (tenure_candidate_unelected) > 0
        for: 30s
        labels: {severity: page}
