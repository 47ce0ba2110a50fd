# TLS flags for serving clients.
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --cert-file=/tls/tls.crt}
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --key-file=/tls/tls.key}
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --trusted-ca-file=/tls/ca.crt}
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --client-cert-auth}
# TLS flags for connecting to etcd.
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --cert=/tls/tls.crt}
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --key=/tls/tls.key}
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --cacert=/tls/ca.crt}
