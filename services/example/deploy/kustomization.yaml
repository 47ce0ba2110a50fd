# This expects the etcd base in the same namespace. For another etcd, patch ETCDCTL_ENDPOINTS.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tenure
resources:
  - sequence.yaml
