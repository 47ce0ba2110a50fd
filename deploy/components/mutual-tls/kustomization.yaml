# Mutual TLS on every connection except probes and metrics. Each workload reads ca.crt, tls.crt and
# tls.key from the Secret NAME-tls. List this component after ../backup, which it patches too.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: StatefulSet, name: etcd|tso|scheduling}
    path: tls.yaml
  - target: {kind: StatefulSet, name: etcd}
    path: peer-tls.yaml
  - target: {kind: StatefulSet, name: tso|scheduling}
    path: access.yaml
  - target: {kind: CronJob, name: backup}
    path: backup-tls.yaml
  - target: {kind: StatefulSet, name: etcd}
    patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: etcd}
      spec:
        template:
          spec:
            volumes: [{name: tls, secret: {secretName: etcd-tls}}]
            containers: [{name: etcd, volumeMounts: [{name: tls, mountPath: /tls, readOnly: true}]}]
  - target: {kind: StatefulSet, name: tso}
    patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: tso}
      spec:
        template:
          spec:
            volumes: [{name: tls, secret: {secretName: tso-tls}}]
            containers: [{name: tso, volumeMounts: [{name: tls, mountPath: /tls, readOnly: true}]}]
  - target: {kind: StatefulSet, name: scheduling}
    patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: scheduling}
      spec:
        template:
          spec:
            volumes: [{name: tls, secret: {secretName: scheduling-tls}}]
            containers: [{name: scheduling, volumeMounts: [{name: tls, mountPath: /tls, readOnly: true}]}]
