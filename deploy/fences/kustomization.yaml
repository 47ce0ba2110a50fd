# Makes the API server refuse the writes of an ownership-operator pod that is not the leader. It needs
# Kubernetes 1.30 or later. Apply it before or after the operator.
#
# ownership-operator.yaml is the output of:
#   tenure fence add ownership-operator -n tenure --service-account ownership-operator --dry-run=client
# Run that again for another namespace, because kustomize cannot change the one in a fence.
#
# To take the fence away, use "tenure fence remove". "kubectl delete -k" would wait for ever for the anchor.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ownership-operator.yaml
