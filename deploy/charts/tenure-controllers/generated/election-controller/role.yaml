---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: election-controller
rules:
- apiGroups:
  - ""
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - list
  - update
  - watch
- apiGroups:
  - coordination.k8s.io
  - tenure.example.com
  resources:
  - leasecandidates
  verbs:
  - delete
  - list
  - patch
  - watch
