# The controller elects the holder of any Lease that a candidate names, so its role covers all Leases.
# RBAC cannot leave a namespace out. This policy does: it keeps the controller from the Leases of nodes
# (kube-node-lease) and of the control plane (kube-system).
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: election-controller-leases
spec:
  failurePolicy: Fail
  # A server-side apply treats this as one value. With its defaults spelled out, two tools that apply it
  # do not conflict.
  matchConstraints:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: [kube-system, kube-node-lease]}
    resourceRules:
      - {apiGroups: [coordination.k8s.io], apiVersions: ["*"], resources: [leases], operations: [CREATE, UPDATE], scope: "*"}
  matchConditions:
    # Kustomize cannot change a name inside an expression. So this matches the account in any namespace
    # and with any prefix or suffix, and uses its role to tell it from another product's account.
    # The test of the name comes first, which spares the nodes' heartbeats the rest.
    - name: is-the-election-controller
      expression: >-
        request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*election-controller') &&
        authorizer.group('tenure.example.com').resource('leasecandidates').namespace(request.namespace).check('patch').allowed()
  variables:
    # The label must be on the stored Lease, so that the controller cannot grant it to itself.
    - name: optedIn
      expression: >-
        oldObject != null && oldObject.metadata.?labels[?'tenure.example.com/elect'].orValue('') == 'true'
    # A controller that is installed in kube-system has its own leader election there.
    - name: ownLease
      expression: >-
        request.name == 'election-controller' &&
        request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')
  validations:
    # At its start, the controller creates a Lease as a dry run, to see which fields the server stores.
    - expression: variables.optedIn || variables.ownLease || request.dryRun
      reason: Forbidden
      message: label the Lease tenure.example.com/elect=true to allow an election
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: election-controller-leases
spec:
  policyName: election-controller-leases
  validationActions: [Deny]
