# Kubernetes adds these rules to its own roles: view may read DisaggregatedSets, and edit and admin may
# also write them. Only the operator writes a status.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-disaggregatedset-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [tenure.example.com], resources: [disaggregatedsets, disaggregatedsets/status], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-disaggregatedset-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [tenure.example.com]
    resources: [disaggregatedsets]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
