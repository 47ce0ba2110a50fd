# A cluster needs tenure-fence-anchor once, for all its fences. A finalizer keeps it from being deleted.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kubernetes.io/description: Never delete this. The API server would stop watching
      Leases until its restart, and later fences would refuse the real leader.
    kustomize.toolkit.fluxcd.io/prune: disabled
  finalizers:
  - tenure.example.com/fences-need-this
  name: tenure-fence-anchor
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - apiGroups:
      - tenure.example.com
      apiVersions:
      - '*'
      operations:
      - '*'
      resources:
      - nothing
  paramKind:
    apiVersion: coordination.k8s.io/v1
    kind: Lease
  validations:
  - expression: "true"
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kubernetes.io/description: Never delete this. The API server would stop watching
      Leases until its restart, and later fences would refuse the real leader.
    kustomize.toolkit.fluxcd.io/prune: disabled
  finalizers:
  - tenure.example.com/fences-need-this
  name: tenure-fence-anchor
spec:
  paramRef:
    name: tenure-fence-anchor
    namespace: kube-system
    parameterNotFoundAction: Allow
  policyName: tenure-fence-anchor
  validationActions:
  - Deny
  - Audit
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  annotations:
    tenure.example.com/fence: '{"namespace":"tenure","lease":"ownership-operator","service_account":"ownership-operator","by":"pod","separator":"_","warn":false}'
  labels:
    tenure.example.com/fence: pod
  name: tenure-fence.tenure.ownership-operator
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: |-
      request.userInfo.username == "system:serviceaccount:tenure:ownership-operator" &&
      !request.userInfo.?extra[?'authentication.kubernetes.io/pod-name'].orValue([]).exists(sender, (string(params.?spec.?holderIdentity.orValue('')) + "_").startsWith(sender + "_")) &&
      !(request.resource.group == 'coordination.k8s.io' && request.resource.resource == 'leases' && !request.?dryRun.orValue(false) && request.?namespace.orValue('') == params.metadata.namespace && request.?name.orValue('') == params.metadata.name)
    name: not-from-the-holder
  matchConstraints:
    excludeResourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - '*'
      resources:
      - events
    - apiGroups:
      - events.k8s.io
      apiVersions:
      - '*'
      operations:
      - '*'
      resources:
      - events
    - apiGroups:
      - tenure.example.com
      apiVersions:
      - '*'
      operations:
      - '*'
      resources:
      - leasecandidates
    - apiGroups:
      - coordination.k8s.io
      apiVersions:
      - '*'
      operations:
      - '*'
      resources:
      - leasecandidates
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - No.Such.Namespace
    resourceRules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - '*'
      resources:
      - '*/*'
  paramKind:
    apiVersion: coordination.k8s.io/v1
    kind: Lease
  validations:
  - expression: "false"
    message: 'only the current holder may write: Lease tenure/ownership-operator'
    messageExpression: '''only the current holder may write: Lease '' + params.metadata.namespace
      + ''/'' + params.metadata.name + '' (resourceVersion '' + params.metadata.resourceVersion
      + '') '' + (string(params.?spec.?holderIdentity.orValue('''')) == '''' ? ''has
      no holder'' : ''is held by '' + string(params.?spec.?holderIdentity.orValue('''')))'
    reason: Forbidden
status: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  annotations:
    tenure.example.com/fence: '{"namespace":"tenure","lease":"ownership-operator","service_account":"ownership-operator","by":"pod","separator":"_","warn":false}'
  labels:
    tenure.example.com/fence: pod
  name: tenure-fence.tenure.ownership-operator
spec:
  paramRef:
    name: ownership-operator
    namespace: tenure
    parameterNotFoundAction: Allow
  policyName: tenure-fence.tenure.ownership-operator
  validationActions:
  - Deny
  - Audit
