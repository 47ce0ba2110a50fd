- {op: add, path: /spec/jobTemplate/spec/template/spec/containers/0/args/-, value: --cert=/tls/tls.crt}
- {op: add, path: /spec/jobTemplate/spec/template/spec/containers/0/args/-, value: --key=/tls/tls.key}
- {op: add, path: /spec/jobTemplate/spec/template/spec/containers/0/args/-, value: --cacert=/tls/ca.crt}
- op: add
  path: /spec/jobTemplate/spec/template/spec/containers/0/volumeMounts/-
  value: {name: tls, mountPath: /tls, readOnly: true}
- op: add
  path: /spec/jobTemplate/spec/template/spec/volumes/-
  value: {name: tls, secret: {secretName: backup-tls}}
