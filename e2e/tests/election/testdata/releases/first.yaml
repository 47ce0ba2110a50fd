- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    annotations:
      tenure.example.com/incarnation: 1.0.0/6WRSJ64S3OK37QPKHMDYWQUUJ2
      tenure.example.com/reason: '1.0.0: tenure.example.com/NewestVersion: the only
        live candidate, with version 1.0.0'
      tenure.example.com/strategy: tenure.example.com/NewestVersion
    creationTimestamp: "2026-12-26T08:38:45Z"
    name: lease
    namespace: lab-8d452
    resourceVersion: "254"
    uid: be8abb65-f903-4e62-b9ec-47be8adb4c2e
  spec:
    acquireTime: "2026-12-26T08:38:45.318682Z"
    holderIdentity: 1.0.0
    leaseDurationSeconds: 6
    renewTime: "2026-12-26T08:38:51.321490Z"
- apiVersion: tenure.example.com/v1alpha1
  kind: LeaseCandidate
  metadata:
    creationTimestamp: "2026-12-26T08:38:45Z"
    generation: 3
    name: 1.0.0
    namespace: lab-8d452
    resourceVersion: "244"
    uid: 9ccc5ecc-3cc8-4c53-a336-86c9a03fbf36
  spec:
    binaryVersion: 1.0.0
    leaseName: lease
    pingTime: "2026-12-26T08:38:45.305162Z"
    preferredStrategies:
    - tenure.example.com/NewestVersion
    - OldestEmulationVersion
    renewTime: "2026-12-26T08:38:45.311945Z"
