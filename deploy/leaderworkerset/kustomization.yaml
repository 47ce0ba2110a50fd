# The pinned LeaderWorkerSet controller. "make images" builds its image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - upstream.yaml
patches:
  - target: {kind: Namespace}
    patch: |
      - {op: add, path: /metadata/labels/pod-security.kubernetes.io~1enforce, value: restricted}
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: "tenure.example.com/lws-controller:dev"}
      - {op: remove, path: /spec/template/spec/containers/0/command}
      - {op: add, path: /spec/template/spec/securityContext/seccompProfile, value: {type: RuntimeDefault}}
