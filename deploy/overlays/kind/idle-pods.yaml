- op: replace
  path: /spec/roles/0/spec/leaderWorkerTemplate/workerTemplate/spec
  value:
    automountServiceAccountToken: false
    securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
    containers:
      - name: server
        image: tenure.example.com/tenure-demo:dev
        args: [idle, v1]
        resources: {requests: {cpu: 1m, memory: 16Mi}}
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
- op: copy
  from: /spec/roles/0/spec/leaderWorkerTemplate/workerTemplate/spec
  path: /spec/roles/1/spec/leaderWorkerTemplate/workerTemplate/spec
