# An authority of Tenure's own, and the certificates that ../mutual-tls needs. It needs cert-manager.
# For a namespace other than "tenure", see follow-namespace.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - authority.yaml
  - certificates.yaml
  - services.yaml
