- apiVersion: tenure.example.com/v1alpha1
  kind: DisaggregatedSet
  metadata:
    creationTimestamp: "2026-12-26T08:38:12Z"
    generation: 1
    name: llm
    namespace: lab-7f474
    resourceVersion: "250"
    uid: 4c230da6-c66f-4786-8b3d-3a7142839f64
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
    - lastTransitionTime: "2026-12-26T08:38:13Z"
      message: Every replica of revision a091dcd7 is ready.
      observedGeneration: 1
      reason: RolledOut
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-26T08:38:13Z"
      message: Every replica of revision a091dcd7 is ready.
      observedGeneration: 1
      reason: RolledOut
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T08:38:13Z"
      message: Every role has enough ready replicas in every slice.
      observedGeneration: 1
      reason: EnoughReplicas
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T08:38:13Z"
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
    creationTimestamp: "2026-12-26T08:38:12Z"
    generation: 1
    labels:
      tenure.example.com/revision: a091dcd7
      tenure.example.com/role: decode
      tenure.example.com/set: llm
      tenure.example.com/slice: "0"
    name: llm-0-a091dcd7-decode
    namespace: lab-7f474
    ownerReferences:
    - apiVersion: tenure.example.com/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: DisaggregatedSet
      name: llm
      uid: 4c230da6-c66f-4786-8b3d-3a7142839f64
    resourceVersion: "247"
    uid: 6e6887d4-326f-4934-9f64-a3b000186815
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
    creationTimestamp: "2026-12-26T08:38:12Z"
    generation: 1
    labels:
      tenure.example.com/revision: a091dcd7
      tenure.example.com/role: prefill
      tenure.example.com/set: llm
      tenure.example.com/slice: "0"
    name: llm-0-a091dcd7-prefill
    namespace: lab-7f474
    ownerReferences:
    - apiVersion: tenure.example.com/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: DisaggregatedSet
      name: llm
      uid: 4c230da6-c66f-4786-8b3d-3a7142839f64
    resourceVersion: "248"
    uid: a13715bd-3d8d-4e5f-953f-1ddccda26ad7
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
    creationTimestamp: "2026-12-26T08:38:12Z"
    labels:
      tenure.example.com/revision: a091dcd7
      tenure.example.com/role: decode
      tenure.example.com/set: llm
      tenure.example.com/slice: "0"
    name: llm-0-a091dcd7-decode-prv
    namespace: lab-7f474
    ownerReferences:
    - apiVersion: tenure.example.com/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: DisaggregatedSet
      name: llm
      uid: 4c230da6-c66f-4786-8b3d-3a7142839f64
    resourceVersion: "246"
    uid: 7f570ef7-8a64-40a0-a319-c513926f23c7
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
    creationTimestamp: "2026-12-26T08:38:12Z"
    labels:
      tenure.example.com/revision: a091dcd7
      tenure.example.com/role: prefill
      tenure.example.com/set: llm
      tenure.example.com/slice: "0"
    name: llm-0-a091dcd7-prefill-prv
    namespace: lab-7f474
    ownerReferences:
    - apiVersion: tenure.example.com/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: DisaggregatedSet
      name: llm
      uid: 4c230da6-c66f-4786-8b3d-3a7142839f64
    resourceVersion: "243"
    uid: a1ebf1ca-db2a-40c8-84f1-40db244b5b8c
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
