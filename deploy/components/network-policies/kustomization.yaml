# Refuses every connection to a pod in the namespace, except those in policies.yaml. It does not limit
# egress: the addresses of the API server, DNS and a collector differ from cluster to cluster.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - policies.yaml
