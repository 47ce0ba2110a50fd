---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  annotations:
    tenure.example.com/fence: '{"namespace":"tenure","lease":"workload","service_account":"workload","by":"term","warn":false}'
  labels:
    tenure.example.com/fence: term
  name: tenure-fence.tenure.workload
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: |-
      request.userInfo.username == "system:serviceaccount:tenure:workload" &&
      !request.userInfo.?extra[?'tenure.example.com/term'].orValue([]).exists(sender, sender == string(params.?spec.?holderIdentity.orValue('')) + ' ' + params.metadata.?annotations[?'tenure.example.com/incarnation'].orValue('') + ' ' + string(params.?spec.?acquireTime.orValue(''))) &&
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
    message: 'only the current term may write: Lease tenure/workload'
    messageExpression: '''only the current term may write: Lease '' + params.metadata.namespace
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
    tenure.example.com/fence: '{"namespace":"tenure","lease":"workload","service_account":"workload","by":"term","warn":false}'
  labels:
    tenure.example.com/fence: term
  name: tenure-fence.tenure.workload
spec:
  paramRef:
    name: workload
    namespace: tenure
    parameterNotFoundAction: Allow
  policyName: tenure-fence.tenure.workload
  validationActions:
  - Deny
  - Audit
