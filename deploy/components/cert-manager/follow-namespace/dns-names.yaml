apiVersion: builtin
kind: ReplacementTransformer
metadata:
  name: dns-names
replacements:
  - source: {kind: Certificate, name: etcd, fieldPath: metadata.namespace}
    targets:
      - select: {kind: Certificate, name: etcd|tso|scheduling}
        fieldPaths: [spec.dnsNames.*]
        options: {delimiter: ., index: 2}
