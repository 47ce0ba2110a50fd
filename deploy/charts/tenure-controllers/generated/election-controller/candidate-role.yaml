# Bind this role to the service account of a candidate, with a RoleBinding in its namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lease-candidate
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, update]}
  - {apiGroups: [tenure.example.com], resources: [leasecandidates], verbs: [get, list, watch, update, create, delete]}
