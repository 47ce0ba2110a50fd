# The certificate names that may steer a service, and that may report as stores.
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --admins=tenure-admin}
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --stores=tenure-store}
