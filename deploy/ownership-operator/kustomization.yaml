# First apply ../crds and install LeaderWorkerSet.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tenure
resources:
  - role.yaml
  - account.yaml
  - deployment.yaml
