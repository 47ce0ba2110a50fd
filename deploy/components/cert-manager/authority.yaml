# etcd gives full access to every certificate of this authority, so do not share it with other software.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: tenure-self-signed
  namespace: tenure
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: tenure-ca
  namespace: tenure
spec:
  isCA: true
  secretName: tenure-ca
  commonName: tenure-ca
  duration: 87600h # ten years
  renewBefore: 8760h
  # Keep the key on renewal. With a new one, renewed and older certificates would not trust each other.
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: tenure-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: tenure
  namespace: tenure
spec:
  ca: {secretName: tenure-ca}
