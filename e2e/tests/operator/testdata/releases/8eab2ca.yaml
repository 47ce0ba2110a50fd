- apiVersion: tenure.example.com/v1alpha1
  kind: DisaggregatedSet
  metadata:
    creationTimestamp: "2026-12-27T06:38:05Z"
    generation: 1
    name: llm
    namespace: lab-tq474
    resourceVersion: "240"
    uid: 5d8edd6c-cc60-4754-9011-87461fa2aeeb
  spec:
    roles:
    - name: prefill
      spec:
        leaderWorkerTemplate:
          restartPolicy: RecreateGroupOnPodRestart
          size: 2
          workerTemplate:
            metadata: {}
            spec:
              containers:
              - image: registry.k8s.io/pause:3.10
                name: server
                resources: {}
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                    - ALL
              securityContext:
                runAsNonRoot: true
                seccompProfile:
                  type: RuntimeDefault
        replicas: 2
        rolloutStrategy:
          rollingUpdateConfiguration:
            maxSurge: 1
            maxUnavailable: 0
        startupPolicy: LeaderCreated
    - name: decode
      spec:
        leaderWorkerTemplate:
          restartPolicy: RecreateGroupOnPodRestart
          size: 1
          workerTemplate:
            metadata: {}
            spec:
              containers:
              - image: registry.k8s.io/pause:3.10
                name: server
                resources: {}
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                    - ALL
              securityContext:
                runAsNonRoot: true
                seccompProfile:
                  type: RuntimeDefault
        replicas: 1
        startupPolicy: LeaderCreated
    slices: 1
  status:
    conditions:
    - lastTransitionTime: "2026-12-27T06:38:07Z"
      message: Every replica of revision a091dcd7 is ready.
      observedGeneration: 1
      reason: RolledOut
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-27T06:38:07Z"
      message: Every replica of revision a091dcd7 is ready.
      observedGeneration: 1
      reason: RolledOut
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-27T06:38:07Z"
      message: Every role has enough ready replicas in every slice.
      observedGeneration: 1
      reason: EnoughReplicas
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-27T06:38:07Z"
      message: ""
      observedGeneration: 1
      reason: NothingInTheWay
      status: "False"
      type: Degraded
    desiredReplicas: 3
    observedGeneration: 1
    readyReplicas: 3
    replicas: 3
    revision: a091dcd7
    roleStatuses:
    - desiredReplicas: 2
      name: prefill
      readyReplicas: 2
      replicas: 2
      updatedReplicas: 2
    - desiredReplicas: 1
      name: decode
      readyReplicas: 1
      replicas: 1
      updatedReplicas: 1
    updatedReplicas: 3
- apiVersion: leaderworkerset.x-k8s.io/v1
  kind: LeaderWorkerSet
  metadata:
    creationTimestamp: "2026-12-27T06:38:07Z"
    generation: 1
    labels:
      tenure.example.com/revision: a091dcd7
      tenure.example.com/role: decode
      tenure.example.com/set: llm
      tenure.example.com/slice: "0"
    name: llm-0-a091dcd7-decode
    namespace: lab-tq474
    ownerReferences:
    - apiVersion: tenure.example.com/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: DisaggregatedSet
      name: llm
      uid: 5d8edd6c-cc60-4754-9011-87461fa2aeeb
    resourceVersion: "238"
    uid: 3985ef6b-defb-4ea0-ba89-e2ca3f00ff0a
  spec:
    leaderWorkerTemplate:
      restartPolicy: RecreateGroupOnPodRestart
      size: 1
      workerTemplate:
        metadata:
          labels:
            tenure.example.com/revision: a091dcd7
            tenure.example.com/role: decode
            tenure.example.com/set: llm
            tenure.example.com/slice: "0"
        spec:
          containers:
          - image: registry.k8s.io/pause:3.10
            name: server
            resources: {}
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
    replicas: 1
    rolloutStrategy:
      rollingUpdateConfiguration:
        maxSurge: 0
        maxUnavailable: 1
        partition: 0
      type: RollingUpdate
    startupPolicy: LeaderCreated
  status:
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: leaderworkerset.x-k8s.io/v1
  kind: LeaderWorkerSet
  metadata:
    creationTimestamp: "2026-12-27T06:38:07Z"
    generation: 1
    labels:
      tenure.example.com/revision: a091dcd7
      tenure.example.com/role: prefill
      tenure.example.com/set: llm
      tenure.example.com/slice: "0"
    name: llm-0-a091dcd7-prefill
    namespace: lab-tq474
    ownerReferences:
    - apiVersion: tenure.example.com/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: DisaggregatedSet
      name: llm
      uid: 5d8edd6c-cc60-4754-9011-87461fa2aeeb
    resourceVersion: "237"
    uid: 27caa37f-c8f9-4d74-9fd2-f104ca21bd16
  spec:
    leaderWorkerTemplate:
      restartPolicy: RecreateGroupOnPodRestart
      size: 2
      workerTemplate:
        metadata:
          labels:
            tenure.example.com/revision: a091dcd7
            tenure.example.com/role: prefill
            tenure.example.com/set: llm
            tenure.example.com/slice: "0"
        spec:
          containers:
          - image: registry.k8s.io/pause:3.10
            name: server
            resources: {}
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
    replicas: 2
    rolloutStrategy:
      rollingUpdateConfiguration:
        maxSurge: 0
        maxUnavailable: 1
        partition: 0
      type: RollingUpdate
    startupPolicy: LeaderCreated
  status:
    observedGeneration: 1
    readyReplicas: 2
    replicas: 2
    updatedReplicas: 2
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: "2026-12-27T06:38:07Z"
    labels:
      tenure.example.com/revision: a091dcd7
      tenure.example.com/role: decode
      tenure.example.com/set: llm
      tenure.example.com/slice: "0"
    name: llm-0-a091dcd7-decode-prv
    namespace: lab-tq474
    ownerReferences:
    - apiVersion: tenure.example.com/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: DisaggregatedSet
      name: llm
      uid: 5d8edd6c-cc60-4754-9011-87461fa2aeeb
    resourceVersion: "236"
    uid: 03267320-8429-4538-b55b-05919a7398fe
  spec:
    clusterIP: None
    clusterIPs:
    - None
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    selector:
      leaderworkerset.sigs.k8s.io/name: llm-0-a091dcd7-decode
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: "2026-12-27T06:38:07Z"
    labels:
      tenure.example.com/revision: a091dcd7
      tenure.example.com/role: prefill
      tenure.example.com/set: llm
      tenure.example.com/slice: "0"
    name: llm-0-a091dcd7-prefill-prv
    namespace: lab-tq474
    ownerReferences:
    - apiVersion: tenure.example.com/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: DisaggregatedSet
      name: llm
      uid: 5d8edd6c-cc60-4754-9011-87461fa2aeeb
    resourceVersion: "233"
    uid: 64e4ed7c-4d6e-4caa-b072-b358002325fa
  spec:
    clusterIP: None
    clusterIPs:
    - None
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    selector:
      leaderworkerset.sigs.k8s.io/name: llm-0-a091dcd7-prefill
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
