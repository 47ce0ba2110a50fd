# The whole platform, on one small node.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../namespace
  - ../../crds
  - ../../leaderworkerset
  - ../../etcd
  - ../../tso
  - ../../scheduling
  - ../../simulated-stores
  - ../../ownership-operator
  - ../../election-controller
  - ../../samples
  - ../../races
  - host-ports.yaml
  - telemetry.yaml
patches:
  # Races run their own controllers in other namespaces, so these two keep to theirs.
  - target: {kind: Deployment, name: ownership-operator|election-controller}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --namespace=tenure}
  - target: {kind: ClusterRoleBinding, name: ownership-operator|election-controller}
    options: {allowKindChange: true}
    patch: |
      - {op: replace, path: /kind, value: RoleBinding}
      - {op: add, path: /metadata/namespace, value: tenure}
  # kubeadm's CoreDNS does not cache the cluster's own names.
  - target: {kind: StatefulSet}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/lifecycle/preStop/sleep/seconds, value: 3}
  # A removed member's data cannot join again. Anywhere else, this would let a scale to zero delete everything.
  - target: {kind: StatefulSet, name: etcd}
    patch: |
      - {op: add, path: /spec/persistentVolumeClaimRetentionPolicy, value: {whenScaled: Delete}}
  # It asks for two whole CPUs.
  - target: {kind: Deployment, name: lws-controller-manager}
    patch: |
      - {op: replace, path: /spec/replicas, value: 1}
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests, value: {cpu: 50m, memory: 128Mi}}
      - {op: replace, path: /spec/template/spec/containers/0/readinessProbe/periodSeconds, value: 2}
  # The sample's pods run an image that needs no pull.
  - target: {kind: DisaggregatedSet}
    path: idle-pods.yaml
