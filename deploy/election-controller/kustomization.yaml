# Apply ../crds first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tenure
resources:
  - role.yaml
  - candidate-role.yaml
  - user-roles.yaml
  - lease-policy.yaml
  - account.yaml
  - deployment.yaml
