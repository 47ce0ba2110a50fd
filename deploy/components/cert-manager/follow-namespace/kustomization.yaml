# Puts the certificates' namespace into their DNS names. If your kustomization sets "namespace", list
# this folder under its "transformers", which run after that setting. A component would run before it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - dns-names.yaml
