apiVersion: v1
kind: ServiceAccount
metadata:
  name: election-controller
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: election-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: election-controller}
subjects:
  - {kind: ServiceAccount, name: election-controller}
