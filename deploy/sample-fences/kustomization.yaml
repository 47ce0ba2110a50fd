# ../fences, and a fence by term for the workload in ../samples.
#
# workload.yaml is the output of this, without the anchor:
#   tenure fence add workload -n tenure --service-account workload --by term --dry-run=client
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../fences
  - workload.yaml
