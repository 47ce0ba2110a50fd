# An hourly backup of etcd, kept for two days. docs/guides/backups.md says how to restore one.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - backup.yaml
