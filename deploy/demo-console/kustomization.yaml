# The console with the demo's controls. It needs ../races. For a throwaway cluster only: whoever can
# reach it can break the platform, and its pod controls the cluster.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tenure-races
resources:
  - console.yaml
