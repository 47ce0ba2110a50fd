# Makes the first etcd member's volume from the newest backup. Apply it only as a step of
# the procedure in docs/guides/backups.md, and never list it in an overlay that is kept in sync.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tenure
resources:
  - restore.yaml
