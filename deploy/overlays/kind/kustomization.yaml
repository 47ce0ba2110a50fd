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
  - ../../sample-fences
  - ../../races
  - host-ports.yaml
  - telemetry.yaml
patches:
  # The races run their own controllers in other namespaces, so limit these two controllers to the
  # namespace "tenure".
  - target: {kind: Deployment, name: ownership-operator|election-controller}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --namespace=tenure}
  - target: {kind: ClusterRoleBinding, name: ownership-operator|election-controller}
    options: {allowKindChange: true}
    patch: |
      - {op: replace, path: /kind, value: RoleBinding}
      - {op: add, path: /metadata/namespace, value: tenure}
  # Shorten the preStop sleep, which waits for DNS caches: kubeadm's CoreDNS does not cache the
  # cluster's own names.
  - target: {kind: StatefulSet}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/lifecycle/preStop/sleep/seconds, value: 3}
  # Delete a member's volume on scale-down, because a removed member cannot rejoin with its old data.
  # Do not copy this to a real cluster: scaling to zero would delete all of etcd's data.
  - target: {kind: StatefulSet, name: etcd}
    patch: |
      - {op: add, path: /spec/persistentVolumeClaimRetentionPolicy, value: {whenScaled: Delete}}
  # By default the LeaderWorkerSet controller requests two whole CPUs, too many for one small node.
  - target: {kind: Deployment, name: lws-controller-manager}
    patch: |
      - {op: replace, path: /spec/replicas, value: 1}
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests, value: {cpu: 50m, memory: 128Mi}}
      - {op: replace, path: /spec/template/spec/containers/0/readinessProbe/periodSeconds, value: 2}
  # The sample's pods run an image that needs no pull.
  - target: {kind: DisaggregatedSet}
    path: idle-pods.yaml
