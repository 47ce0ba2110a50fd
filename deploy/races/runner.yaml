# The script of a race runs in a pod in this namespace. That pod is privileged, so that it can send
# signals to the other pods on its node and cut off their network.
apiVersion: v1
kind: Namespace
metadata:
  name: tenure-races
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: runner, namespace: tenure-races}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: race-runner
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [create]}
  - {apiGroups: [""], resources: [serviceaccounts, pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [pods], verbs: [create, list, watch]}
  - {apiGroups: [""], resources: [services], verbs: [create, get, list, patch, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [create, get, list, patch, delete]}
  - {apiGroups: [tenure.example.com], resources: [disaggregatedsets, leasecandidates], verbs: [create, get, update, delete]}
  # The runner binds the production roles to the pods that a race starts, in those pods' namespace.
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind], resourceNames: [ownership-operator, election-controller, lease-candidate]}
  - {apiGroups: [""], resources: [users], verbs: [impersonate], resourceNames: [ownership-operator, election-controller, lease-candidate]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: race-runner
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: race-runner}
subjects:
  - {kind: ServiceAccount, name: runner, namespace: tenure-races}
