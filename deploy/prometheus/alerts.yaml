# docs/reference/observability.md says what to do about each alert. The rules use the "job" and
# "namespace" labels to tell services apart. After a change, run "make generate test-alerts".
#
# When every pod of a job is gone, so are its series, and a sum over them has no value to compare.
# "or 0 * ... [1d]" supplies a zero for each job that had the series within the last day.
groups:
  - name: tenure
    rules:
      - alert: TenureNoPrimary
        expr: |
          (
            sum by (namespace, job) (tenure_election_primary)
            or 0 * sum by (namespace, job) (last_over_time(tenure_election_primary[1d]))
          ) == 0
        for: 30s
        labels: {severity: page}
        annotations: {summary: "{{ $labels.job }} has no primary."}
      - alert: TenurePrimaryCannotServe
        expr: sum by (namespace, job) (tenure_host_stalled) > 0
        for: 30s
        labels: {severity: page}
        annotations: {summary: "The primary of {{ $labels.job }} cannot serve."}
      - alert: TenureTermsAreLost
        expr: sum by (namespace, job, cause) (increase(tenure_election_terms_ended_total{cause=~"expired|revoked|no_space"}[15m])) > 2
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.job }} keeps losing terms: {{ $labels.cause }}."}
      - alert: TenureStoreDown
        expr: sum by (namespace, job) (tenure_scheduling_stores{state="down"}) > 0
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: A store is down.}
      - alert: TenureReportDisputed
        expr: sum by (namespace, job) (tenure_scheduling_disputes) > 0
        for: 2m
        labels: {severity: ticket}
        annotations: {summary: A store's report contradicts the known regions.}
      - alert: TenureNameHeld
        expr: sum by (namespace, job, kind) (increase(tenure_ownership_refusals_total{reason="foreign", verb="create"}[15m])) > 0
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.job }} cannot create a {{ $labels.kind }}, because its name is taken."}
      - alert: TenureNoLeader
        expr: |
          (
            sum by (namespace, job) (tenure_candidate_leading)
            or 0 * sum by (namespace, job) (last_over_time(tenure_candidate_leading[1d]))
          ) == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "No candidate of {{ $labels.job }} leads."}
      - alert: TenureNobodyElects
        expr: max by (namespace, job) (tenure_candidate_unelected) > 0
        for: 30s
        labels: {severity: page}
        annotations: {summary: "The Lease of {{ $labels.job }} needs a holder, and nobody elects one."}
      # An operator that has moved to a coordinated election is left to TenureNoLeader.
      - alert: TenureControllerDown
        expr: |
          (
            sum by (namespace, job) (leader_election_master_status{name=~"election-controller|ownership-operator"})
            or 0 * sum by (namespace, job) (last_over_time(leader_election_master_status{name=~"election-controller|ownership-operator"}[1d]))
          ) == 0
          unless on (namespace, job) tenure_candidate_leading
        for: 2m
        labels: {severity: page}
        annotations: {summary: "No replica of {{ $labels.job }} leads."}
      # The rules above cannot fire for a job that Prometheus has never seen.
      - alert: TenureNotMonitored
        expr: |
          absent(tenure_election_primary)
          and absent(tenure_candidate_leading)
          and on () absent(leader_election_master_status{name=~"election-controller|ownership-operator"})
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: Prometheus has metrics from none of Tenure's programs.}
      # The kube_ metrics come from kube-state-metrics. A CronJob that has never succeeded counts from
      # its creation. The last line leaves out other teams' CronJobs of the same name.
      - alert: TenureBackupIsOld
        expr: |
          time() - (
            max by (namespace) (kube_cronjob_status_last_successful_time{cronjob="backup"})
            or max by (namespace) (kube_cronjob_created{cronjob="backup"})
          ) > 3 * 3600
          and on (namespace) last_over_time(etcd_server_has_leader[1d])
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: No backup of etcd has succeeded for three hours.}
