# Replicas in a coordinated election. Change VERSION to see that the oldest version leads for as
# long as one of its replicas runs. The leader records its name in the ConfigMap "workload", and
# ../sample-fences keeps a former leader from doing so.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: workload
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: workload
  template:
    metadata:
      labels:
        app.kubernetes.io/name: workload
    spec:
      serviceAccountName: workload
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: workload
          image: tenure.example.com/tenure-demo:dev
          args: [workload, --namespace=$(NAMESPACE), --binary-version=$(VERSION), --fenced]
          env:
            - {name: VERSION, value: 1.1.0}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          envFrom:
            - configMapRef: {name: telemetry, optional: true}
          resources:
            requests: {cpu: 5m, memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: workload
---
# This Role is like the ClusterRole lease-candidate, but is limited to one Lease, because the
# controllers' own Leases are in this namespace too.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: workload
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, update], resourceNames: [workload]}
  - {apiGroups: [tenure.example.com], resources: [leasecandidates], verbs: [get, list, watch, update, create, delete]}
  - {apiGroups: [""], resources: [configmaps], verbs: [create, patch], resourceNames: [workload]}
  # A request names its term by impersonating its own account, with one extra.
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate], resourceNames: [workload]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: workload
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: workload}
subjects:
  - {kind: ServiceAccount, name: workload}
---
# Extras are in no namespace, so a Role cannot allow this.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-term
rules:
  - {apiGroups: [authentication.k8s.io], resources: [userextras/tenure.example.com/term], verbs: [impersonate]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure-term-workload
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure-term}
subjects:
  - {kind: ServiceAccount, name: workload, namespace: tenure}
