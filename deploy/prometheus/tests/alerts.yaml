# "make test-alerts" runs these with promtool. Each alert needs a case in which it fires, and one in
# which it does not. Series have one sample a minute, and "stale" is what a deleted pod leaves.
rule_files: [../alerts.yaml]
evaluation_interval: 30s
tests:
  - name: a handover is quiet, and two standbys are not
    interval: 1m
    input_series:
      - {series: 'tenure_election_primary{job="tso", pod="0"}', values: 1 1 0 0 0 0 0}
      - {series: 'tenure_election_primary{job="tso", pod="1"}', values: 0 0 1 1 0 0 1}
    alert_rule_test:
      - {eval_time: 3m, alertname: TenureNoPrimary, exp_alerts: []}
      - {eval_time: 4m, alertname: TenureNoPrimary, exp_alerts: []}
      - eval_time: 5m
        alertname: TenureNoPrimary
        exp_alerts:
          - exp_labels: {job: tso, severity: page}
            exp_annotations: {summary: "tso has no primary."}
      - {eval_time: 6m, alertname: TenureNoPrimary, exp_alerts: []}

  - name: every pod is gone, while another namespace has a primary
    interval: 1m
    input_series:
      - {series: 'tenure_election_primary{namespace="a", job="tso"}', values: 1 1 stale}
      - {series: 'tenure_election_primary{namespace="b", job="tso"}', values: 1x1500}
    alert_rule_test:
      - {eval_time: 1m, alertname: TenureNoPrimary, exp_alerts: []}
      - eval_time: 3m
        alertname: TenureNoPrimary
        exp_alerts:
          - exp_labels: {namespace: a, job: tso, severity: page}
            exp_annotations: {summary: "tso has no primary."}
      - eval_time: 23h
        alertname: TenureNoPrimary
        exp_alerts:
          - exp_labels: {namespace: a, job: tso, severity: page}
            exp_annotations: {summary: "tso has no primary."}
      - {eval_time: 25h, alertname: TenureNoPrimary, exp_alerts: []}

  - name: a primary stalls
    interval: 1m
    input_series:
      - {series: 'tenure_host_stalled{job="tso"}', values: 0 1 1 0}
    alert_rule_test:
      - {eval_time: 1m, alertname: TenurePrimaryCannotServe, exp_alerts: []}
      - eval_time: 2m
        alertname: TenurePrimaryCannotServe
        exp_alerts:
          - exp_labels: {job: tso, severity: page}
            exp_annotations: {summary: "The primary of tso cannot serve."}
      - {eval_time: 3m, alertname: TenurePrimaryCannotServe, exp_alerts: []}

  - name: lost terms count, and handovers do not
    interval: 1m
    input_series:
      - {series: 'tenure_election_terms_ended_total{job="tso", cause="expired"}', values: 1x15 2x4 5x20}
      - {series: 'tenure_election_terms_ended_total{job="tso", cause="handover"}', values: 0+1x42}
    alert_rule_test:
      - {eval_time: 19m, alertname: TenureTermsAreLost, exp_alerts: []}
      - eval_time: 22m
        alertname: TenureTermsAreLost
        exp_alerts:
          - exp_labels: {job: tso, cause: expired, severity: ticket}
            exp_annotations: {summary: "tso keeps losing terms: expired."}
      - {eval_time: 40m, alertname: TenureTermsAreLost, exp_alerts: []}

  - name: a store stays down
    interval: 1m
    input_series:
      - {series: 'tenure_scheduling_stores{job="scheduling", state="down"}', values: 0x11 1x12}
      - {series: 'tenure_scheduling_stores{job="scheduling", state="up"}', values: 5x24}
    alert_rule_test:
      - {eval_time: 21m, alertname: TenureStoreDown, exp_alerts: []}
      - eval_time: 23m
        alertname: TenureStoreDown
        exp_alerts:
          - exp_labels: {job: scheduling, severity: ticket}
            exp_annotations: {summary: "A store is down."}

  - name: a dispute lasts
    interval: 1m
    input_series:
      - {series: 'tenure_scheduling_disputes{job="scheduling"}', values: 0 1 0 1 1 1}
    alert_rule_test:
      - {eval_time: 2m, alertname: TenureReportDisputed, exp_alerts: []}
      - {eval_time: 4m, alertname: TenureReportDisputed, exp_alerts: []}
      - eval_time: 5m
        alertname: TenureReportDisputed
        exp_alerts:
          - exp_labels: {job: scheduling, severity: ticket}
            exp_annotations: {summary: "A store's report contradicts the known regions."}

  - name: a name stays taken
    interval: 1m
    input_series:
      - {series: 'tenure_ownership_refusals_total{job="operator", kind="Service", reason="foreign", verb="create"}', values: 0+1x40}
      - {series: 'tenure_ownership_refusals_total{job="operator", kind="LeaderWorkerSet", reason="foreign", verb="create"}', values: 0 1x39}
      - {series: 'tenure_ownership_refusals_total{job="operator", kind="LeaderWorkerSet", reason="foreign", verb="delete"}', values: 0+1x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: TenureNameHeld, exp_alerts: []}
      - eval_time: 35m
        alertname: TenureNameHeld
        exp_alerts:
          - exp_labels: {job: operator, kind: Service, severity: ticket}
            exp_annotations: {summary: "operator cannot create a Service, because its name is taken."}

  - name: no candidate leads, and later every pod is gone
    interval: 1m
    input_series:
      - {series: 'tenure_candidate_leading{job="workload"}', values: 1 0 0 0 1 1 stale}
    alert_rule_test:
      - {eval_time: 2m, alertname: TenureNoLeader, exp_alerts: []}
      - eval_time: 3m
        alertname: TenureNoLeader
        exp_alerts:
          - exp_labels: {job: workload, severity: page}
            exp_annotations: {summary: "No candidate of workload leads."}
      - {eval_time: 5m, alertname: TenureNoLeader, exp_alerts: []}
      - eval_time: 9m
        alertname: TenureNoLeader
        exp_alerts:
          - exp_labels: {job: workload, severity: page}
            exp_annotations: {summary: "No candidate of workload leads."}

  - name: a Lease waits for a holder
    interval: 1m
    input_series:
      - {series: 'tenure_candidate_unelected{job="workload"}', values: 0 1 1 0}
    alert_rule_test:
      - {eval_time: 1m, alertname: TenureNobodyElects, exp_alerts: []}
      - eval_time: 2m
        alertname: TenureNobodyElects
        exp_alerts:
          - exp_labels: {job: workload, severity: page}
            exp_annotations: {summary: "The Lease of workload needs a holder, and nobody elects one."}
      - {eval_time: 3m, alertname: TenureNobodyElects, exp_alerts: []}

  - name: the election controller has only a standby, and later no pod
    interval: 1m
    input_series:
      - {series: 'leader_election_master_status{job="elections", name="election-controller"}', values: 1 0 0 0 1 1 stale}
      - {series: 'leader_election_master_status{job="other", name="other"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 2m, alertname: TenureControllerDown, exp_alerts: []}
      - eval_time: 3m
        alertname: TenureControllerDown
        exp_alerts:
          - exp_labels: {job: elections, severity: page}
            exp_annotations: {summary: "No replica of elections leads."}
      - {eval_time: 5m, alertname: TenureControllerDown, exp_alerts: []}
      - eval_time: 9m
        alertname: TenureControllerDown
        exp_alerts:
          - exp_labels: {job: elections, severity: page}
            exp_annotations: {summary: "No replica of elections leads."}

  - name: the operator moves to a coordinated election
    interval: 1m
    input_series:
      - {series: 'leader_election_master_status{job="operator", name="ownership-operator"}', values: 1 1 stale}
      - {series: 'tenure_candidate_leading{job="operator"}', values: _ _ 1x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: TenureControllerDown, exp_alerts: []}

  - name: nothing is scraped, and then each kind of program alone
    interval: 1m
    input_series:
      - {series: 'tenure_election_primary{job="tso"}', values: _x12 1x12 stale}
      - {series: 'tenure_candidate_leading{job="workload"}', values: _x25 1x12 stale}
      - {series: 'leader_election_master_status{job="elections", name="election-controller"}', values: _x38 1x12}
    alert_rule_test:
      - {eval_time: 9m, alertname: TenureNotMonitored, exp_alerts: []}
      - eval_time: 11m
        alertname: TenureNotMonitored
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: "Prometheus has metrics from none of Tenure's programs."}
      - {eval_time: 24m, alertname: TenureNotMonitored, exp_alerts: []}
      - {eval_time: 37m, alertname: TenureNotMonitored, exp_alerts: []}
      - {eval_time: 50m, alertname: TenureNotMonitored, exp_alerts: []}

  - name: backups stop, or never succeed
    interval: 1m
    input_series:
      - {series: 'kube_cronjob_created{namespace="hourly", cronjob="backup"}', values: 0x300}
      - {series: 'etcd_server_has_leader{namespace="hourly"}', values: 1x300}
      - {series: 'kube_cronjob_created{namespace="stopped", cronjob="backup"}', values: 0x300}
      - {series: 'etcd_server_has_leader{namespace="stopped"}', values: 1x300}
      - {series: 'kube_cronjob_created{namespace="never", cronjob="backup"}', values: 0x300}
      - {series: 'etcd_server_has_leader{namespace="never"}', values: 1x300}
      - {series: 'kube_cronjob_created{namespace="not-tenure", cronjob="backup"}', values: 0x300}
      - {series: 'kube_cronjob_status_last_successful_time{namespace="hourly", cronjob="backup"}', values: 0x59 3600x59 7200x59 10800x59 14400x60}
      - {series: 'kube_cronjob_status_last_successful_time{namespace="stopped", cronjob="backup"}', values: 0x59 3600x240}
    alert_rule_test:
      - {eval_time: 3h, alertname: TenureBackupIsOld, exp_alerts: []}
      - eval_time: 3h30m
        alertname: TenureBackupIsOld
        exp_alerts:
          - exp_labels: {namespace: never, severity: ticket}
            exp_annotations: {summary: "No backup of etcd has succeeded for three hours."}
      - eval_time: 4h30m
        alertname: TenureBackupIsOld
        exp_alerts:
          - exp_labels: {namespace: never, severity: ticket}
            exp_annotations: {summary: "No backup of etcd has succeeded for three hours."}
          - exp_labels: {namespace: stopped, severity: ticket}
            exp_annotations: {summary: "No backup of etcd has succeeded for three hours."}
