apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-ingress
  namespace: tenure
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
# Whoever can write to etcd can bypass the services' own access control, so few pods may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: etcd
  namespace: tenure
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: etcd}
  policyTypes: [Ingress]
  ingress:
    # A member joins through the others' client port.
    - ports: [{port: peer}, {port: client}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: etcd}
    - ports: [{port: client}]
      from:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/name, operator: In, values: [backup, tso, scheduling]}
        - podSelector:
            matchLabels: {tenure.example.com/etcd-client: "true"}
---
# Any service's gRPC port, from this namespace and from the namespaces that are labelled as clients.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: services
  namespace: tenure
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: grpc}]
      from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: {tenure.example.com/client: "true"}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: metrics
  namespace: tenure
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: metrics}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
