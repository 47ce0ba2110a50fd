# The StatefulSet finds this claim by its name. Give it the size and class of the StatefulSet's template.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-etcd-0
  labels:
    app.kubernetes.io/name: etcd
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 4Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: restore
spec:
  backoffLimit: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: restore
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: restore
          image: tenure.example.com/tenure:dev
          args:
            - restore
            # To restore an older backup, name its file here.
            - /backups
            - --margin=1m
            - --name=etcd-0
            - --data-dir=/data/etcd
            # Under mutual TLS, the member changes this to https when it starts.
            - --initial-advertise-peer-urls=http://etcd-0.etcd.$(NAMESPACE).svc:2380
          env:
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          volumeMounts:
            - {name: backups, mountPath: /backups, readOnly: true}
            - {name: data, mountPath: /data}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: backups
          persistentVolumeClaim: {claimName: backups}
        - name: data
          persistentVolumeClaim: {claimName: data-etcd-0}
