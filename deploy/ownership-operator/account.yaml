apiVersion: v1
kind: ServiceAccount
metadata:
  name: ownership-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ownership-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ownership-operator}
subjects:
  - {kind: ServiceAccount, name: ownership-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ownership-operator-leader-elect
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, update], resourceNames: [ownership-operator]}
  # RBAC cannot limit a create by resourceNames.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ownership-operator-leader-elect
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ownership-operator-leader-elect}
subjects:
  - {kind: ServiceAccount, name: ownership-operator}
