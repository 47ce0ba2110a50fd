# A member checks a peer by a reverse lookup of its IP address, which returns the second DNS name.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: etcd
  namespace: tenure
spec:
  secretName: etcd-tls
  commonName: etcd
  dnsNames:
    - "*.etcd.tenure.svc"
    - "*.etcd.tenure.svc.cluster.local"
  usages: [digital signature, server auth, client auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: tenure}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: backup
  namespace: tenure
spec:
  secretName: backup-tls
  commonName: backup
  usages: [digital signature, client auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: tenure}
---
# For the CLI. Whoever can read this Secret can steer the services.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: tenure-admin
  namespace: tenure
spec:
  secretName: tenure-admin-tls
  commonName: tenure-admin
  usages: [digital signature, client auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: tenure}
