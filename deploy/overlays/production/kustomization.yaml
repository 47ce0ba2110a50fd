# etcd, the services and the controllers, as a start for a real cluster. docs/guides/production.md
# says what the cluster must have, and what to set in your own kustomization.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../namespace
  - ../../crds
  - ../../etcd
  - ../../tso
  - ../../scheduling
  - ../../ownership-operator
  - ../../election-controller
  - priority-class.yaml
components:
  - ../../components/backup
  - ../../components/mutual-tls
  - ../../components/cert-manager
  - ../../components/network-policies
  - ../../components/monitoring
patches:
  - path: resources.yaml
  - path: service-resources.yaml
  - target: {kind: StatefulSet|Deployment}
    path: placement.yaml
  # Two of three members in one zone would lose the quorum with that zone, and a member's volume keeps
  # it where it first ran. So a member waits for the right zone.
  - target: {kind: StatefulSet, name: etcd}
    patch: |
      - {op: test, path: /spec/template/spec/topologySpreadConstraints/1/topologyKey, value: topology.kubernetes.io/zone}
      - {op: replace, path: /spec/template/spec/topologySpreadConstraints/1/whenUnsatisfiable, value: DoNotSchedule}
  # Deleting one of these deletes data, so Argo CD and Flux must not prune them.
  - target: {kind: Namespace|CustomResourceDefinition|PersistentVolumeClaim}
    patch: |
      kind: any
      metadata:
        name: any
        annotations:
          argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
          kustomize.toolkit.fluxcd.io/prune: disabled
