# For a throwaway cluster only: whoever can start a pod in this namespace owns the node.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - director.yaml
