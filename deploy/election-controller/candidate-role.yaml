# Bind this to the account of a workload that stands for election, in its own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lease-candidate
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, update]}
  - {apiGroups: [tenure.example.com], resources: [leasecandidates], verbs: [get, list, watch, update, create, delete]}
