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
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, patch]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [create, get, list, patch, delete]}
  - {apiGroups: [tenure.example.com], resources: [disaggregatedsets, leasecandidates], verbs: [create, get, update, delete]}
  # The runner binds the production roles to the pods that a race starts, in those pods' namespace.
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind], resourceNames: [ownership-operator, election-controller, lease-candidate]}
  - {apiGroups: [""], resources: [users], verbs: [impersonate], resourceNames: [ownership-operator, election-controller, lease-candidate]}
  # For paused-leader, it makes service accounts with roles of their own, and fences them.
  - {apiGroups: [""], resources: [serviceaccounts, serviceaccounts/token, configmaps, secrets], verbs: [create, get, update]}
  - {apiGroups: [apps], resources: [deployments], verbs: [create, get]}
  - {apiGroups: [tenure.example.com], resources: [leasecandidates], verbs: [list]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, clusterroles, clusterrolebindings], verbs: [create, delete, bind, escalate]}
  - {apiGroups: ["", authentication.k8s.io], resources: [serviceaccounts, userextras/tenure.example.com/term, userextras/authentication.kubernetes.io/pod-name], verbs: [impersonate]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies, validatingadmissionpolicybindings], verbs: [get, list, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: race-runner
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: race-runner}
subjects:
  - {kind: ServiceAccount, name: runner, namespace: tenure-races}
