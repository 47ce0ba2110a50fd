# etcd and both services, with mutual TLS. docs/guides/deploying.md lists the Secrets that they need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tenure-mtls
resources:
  - ../../namespace
  - ../../etcd
  - ../../tso
  - ../../scheduling
components:
  - ../../components/mutual-tls
