# For a throwaway cluster only: anyone who can start a pod in this namespace controls the node.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - runner.yaml
