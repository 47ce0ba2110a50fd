apiVersion: tenure.example.com/v1alpha1
kind: DisaggregatedSet
metadata:
  name: llm
spec:
  slices: 1
  roles:
    - name: prefill
      spec:
        replicas: 2
        rolloutStrategy:
          rollingUpdateConfiguration:
            maxSurge: 1
            maxUnavailable: 0
        leaderWorkerTemplate:
          size: 2
          workerTemplate:
            spec:
              securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
              containers:
                - name: server
                  image: registry.k8s.io/pause:3.10
                  securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    - name: decode
      spec:
        replicas: 1
        leaderWorkerTemplate:
          workerTemplate:
            spec:
              securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
              containers:
                - name: server
                  image: registry.k8s.io/pause:3.10
                  securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
