# Kubernetes adds these rules to its own roles: view may read LeaseCandidates, and edit and admin may
# also write them. A namespace's admin needs that to bind the role lease-candidate.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-leasecandidate-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [tenure.example.com], resources: [leasecandidates], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-leasecandidate-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [tenure.example.com]
    resources: [leasecandidates]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
