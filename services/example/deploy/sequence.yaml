apiVersion: v1
kind: Service
metadata:
  name: sequence
spec:
  clusterIP: None
  # Clients must reach unready pods too: an instance can become the primary before the kubelet has
  # seen that it is ready.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: sequence
  ports:
    - {name: grpc, port: 3579}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sequence
spec:
  replicas: 2
  serviceName: sequence
  # Do not set minReadySeconds: a rollout may replace, all at once, every pod that has been ready
  # for less than that.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: sequence
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sequence
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sequence
      containers:
        - name: sequence
          image: tenure.example.com/sequence:dev
          args:
            - --name=$(POD)
            - --listen-addr=0.0.0.0:3579
            - --advertise-listen-addr=$(POD).sequence.$(NAMESPACE).svc:3579
            - --http-addr=0.0.0.0:8080
            - --dial-timeout=5m
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: ETCDCTL_ENDPOINTS
              value: etcd-0.etcd.$(NAMESPACE).svc:2379,etcd-1.etcd.$(NAMESPACE).svc:2379,etcd-2.etcd.$(NAMESPACE).svc:2379
          ports:
            - {name: grpc, containerPort: 3579}
            - {name: metrics, containerPort: 8080}
          # The instance serves no probes until it has reached etcd.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 160
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 3
            # A rollout may replace all unready pods at once, so a short loss of etcd's quorum must
            # not make them unready.
            failureThreshold: 15
          # During an update, the pod that was replaced before this one has a new IP address. Keep
          # this pod serving until DNS caches have dropped that pod's old address.
          lifecycle:
            preStop: {sleep: {seconds: 30}}
          envFrom:
            - configMapRef: {name: telemetry, optional: true}
          resources:
            requests: {cpu: 25m, memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sequence
spec:
  maxUnavailable: 1
  # Every instance is unready while etcd is down or full, which must not block the drain of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: sequence
