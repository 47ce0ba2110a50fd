# etcd and both services, with mutual TLS on every connection except probes and metrics. Each reads
# ca.crt, tls.crt and tls.key from the Secret NAME-tls. docs/guides/deploying.md lists the DNS names
# that the certificates need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tenure-mtls
resources:
  - ../../namespace
  - ../../etcd
  - ../../tso
  - ../../scheduling
patches:
  - target: {kind: StatefulSet}
    path: tls.yaml
  - target: {kind: StatefulSet, name: etcd}
    path: peer-tls.yaml
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: etcd, namespace: tenure}
      spec:
        template:
          spec:
            volumes: [{name: tls, secret: {secretName: etcd-tls}}]
            containers: [{name: etcd, volumeMounts: [{name: tls, mountPath: /tls, readOnly: true}]}]
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: tso, namespace: tenure}
      spec:
        template:
          spec:
            volumes: [{name: tls, secret: {secretName: tso-tls}}]
            containers: [{name: tso, volumeMounts: [{name: tls, mountPath: /tls, readOnly: true}]}]
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: scheduling, namespace: tenure}
      spec:
        template:
          spec:
            volumes: [{name: tls, secret: {secretName: scheduling-tls}}]
            containers: [{name: scheduling, volumeMounts: [{name: tls, mountPath: /tls, readOnly: true}]}]
