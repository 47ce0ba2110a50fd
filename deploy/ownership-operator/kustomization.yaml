# First apply ../crds and install LeaderWorkerSet.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tenure
resources:
  - role.yaml
  - user-roles.yaml
  - account.yaml
  - deployment.yaml
