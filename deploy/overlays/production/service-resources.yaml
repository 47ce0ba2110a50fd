# These follow the rules in resources.yaml.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: tso, namespace: tenure}
spec:
  template:
    spec:
      containers:
        - name: tso
          env: [{name: GOMEMLIMIT, value: 220MiB}]
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 256Mi}
---
# A million regions take about 400 MB.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: scheduling, namespace: tenure}
spec:
  template:
    spec:
      containers:
        - name: scheduling
          env: [{name: GOMEMLIMIT, value: 900MiB}]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi}
