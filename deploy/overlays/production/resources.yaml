# Each pod requests all the memory that it may use, so it is among the last that a node evicts.
# GOMEMLIMIT makes Go collect garbage before the limit is reached: change the two together.
# There are no CPU limits, because a throttled primary renews its term late.
#
# etcd also maps its database into memory, which Go does not count. Its quota is 2 GiB.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: etcd, namespace: tenure}
spec:
  template:
    spec:
      containers:
        - name: etcd
          env: [{name: GOMEMLIMIT, value: 1800MiB}]
          resources:
            requests: {cpu: 500m, memory: 4Gi}
            limits: {memory: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ownership-operator, namespace: tenure}
spec:
  template:
    spec:
      containers:
        - name: ownership-operator
          env: [{name: GOMEMLIMIT, value: 450MiB}]
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 512Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: election-controller, namespace: tenure}
spec:
  template:
    spec:
      containers:
        - name: election-controller
          env: [{name: GOMEMLIMIT, value: 220MiB}]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 256Mi}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup, namespace: tenure}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: backup
              env: [{name: GOMEMLIMIT, value: 400MiB}]
              resources:
                requests: {cpu: 100m, memory: 512Mi}
                limits: {memory: 512Mi}
