- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    annotations:
      tenure.example.com/incarnation: 1.0.0/CXD5BACJ75FH5XZLSPUJ2J732E
      tenure.example.com/reason: '1.0.0: tenure.example.com/NewestVersion: the only
        live candidate, with version 1.0.0'
      tenure.example.com/strategy: tenure.example.com/NewestVersion
    creationTimestamp: "2026-12-27T06:39:55Z"
    name: lease
    namespace: lab-72vwz
    resourceVersion: "246"
    uid: 23a23325-c99c-4939-abdc-f50853922d8c
  spec:
    acquireTime: "2026-12-27T06:39:55.707899Z"
    holderIdentity: 1.0.0
    leaseDurationSeconds: 6
    renewTime: "2026-12-27T06:40:01.711779Z"
- apiVersion: tenure.example.com/v1alpha1
  kind: LeaseCandidate
  metadata:
    creationTimestamp: "2026-12-27T06:39:55Z"
    generation: 3
    name: 1.0.0
    namespace: lab-72vwz
    resourceVersion: "239"
    uid: c2a3289d-f41a-4e87-ad68-527b7d4c9e6f
  spec:
    binaryVersion: 1.0.0
    leaseName: lease
    pingTime: "2026-12-27T06:39:55.633385Z"
    preferredStrategies:
    - tenure.example.com/NewestVersion
    - OldestEmulationVersion
    renewTime: "2026-12-27T06:39:55.655262Z"
