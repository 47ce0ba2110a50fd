apiVersion: v1
kind: Service
metadata:
  name: etcd
spec:
  clusterIP: None
  # A member must be reached by its peers before it can be ready.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: etcd
  ports:
    - {name: client, port: 2379}
    - {name: peer, port: 2380}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: etcd
spec:
  replicas: 3
  serviceName: etcd
  # A member is ready only with a quorum, so pods must not wait for each other to start.
  podManagementPolicy: Parallel
  # A rolling update ignores the disruption budget, so it can delete one member while another is
  # down. Evict the pods instead, as docs/guides/deploying.md shows. The null lets kubectl apply
  # remove the rollingUpdate settings of an existing StatefulSet.
  updateStrategy: {type: OnDelete, rollingUpdate: null}
  selector:
    matchLabels:
      app.kubernetes.io/name: etcd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: etcd
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: etcd
      containers:
        - name: etcd
          image: tenure.example.com/tenure:dev
          args:
            - node
            - --name=$(POD)
            - --data-dir=/data/etcd
            - --listen-client-urls=$(SCHEME)://0.0.0.0:2379
            - --listen-peer-urls=$(SCHEME)://0.0.0.0:2380
            - --listen-metrics-urls=http://0.0.0.0:2381
            - --advertise-client-urls=$(SCHEME)://$(POD).$(DOMAIN):2379
            - --initial-advertise-peer-urls=$(SCHEME)://$(POD).$(DOMAIN):2380
            # Do not extend this list when you scale up: new pods join through the first three.
            - --join=$(SCHEME)://etcd-0.$(DOMAIN):2379,$(SCHEME)://etcd-1.$(DOMAIN):2379,$(SCHEME)://etcd-2.$(DOMAIN):2379
          env:
            - {name: SCHEME, value: http}
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - {name: DOMAIN, value: etcd.$(NAMESPACE).svc}
          ports:
            - {name: client, containerPort: 2379}
            - {name: peer, containerPort: 2380}
            - {name: metrics, containerPort: 2381}
          # The probe must allow for a join, which may wait five minutes for its cluster.
          startupProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 2
            failureThreshold: 160
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 3
            # The disruption budget counts a member as healthy until this probe fails.
            failureThreshold: 2
          # During an update, the pod that was replaced before this one has a new IP address. Keep
          # this pod serving until DNS caches have dropped that pod's old address.
          lifecycle:
            preStop: {sleep: {seconds: 30}}
          volumeMounts:
            - {name: data, mountPath: /data}
          envFrom:
            - configMapRef: {name: telemetry, optional: true}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 4Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: etcd
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: etcd
