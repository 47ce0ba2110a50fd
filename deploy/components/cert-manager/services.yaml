apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: tso
  namespace: tenure
spec:
  secretName: tso-tls
  commonName: tso
  dnsNames:
    - "*.tso.tenure.svc"
  usages: [digital signature, server auth, client auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: tenure}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: scheduling
  namespace: tenure
spec:
  secretName: scheduling-tls
  commonName: scheduling
  dnsNames:
    - "*.scheduling.tenure.svc"
  usages: [digital signature, server auth, client auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: tenure}
---
# For the stores that report to the Scheduling service.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: tenure-store
  namespace: tenure
spec:
  secretName: tenure-store-tls
  commonName: tenure-store
  usages: [digital signature, client auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: tenure}
