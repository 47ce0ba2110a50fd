# This volume does not survive the loss of the cluster. Copy its files elsewhere, or take snapshots of it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: backups
  namespace: tenure
spec:
  accessModes: [ReadWriteOnce]
  resources:
    # Allow for one more file than --keep, each as large as etcd's database.
    requests: {storage: 10Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: backup
  namespace: tenure
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      # A pod that cannot be scheduled must not hold up the later backups.
      activeDeadlineSeconds: 1800
      template:
        metadata:
          labels:
            app.kubernetes.io/name: backup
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
            - name: backup
              image: tenure.example.com/tenure:dev
              args: [backup, /backups, --keep=48, --dial-timeout=1m]
              env:
                - name: NAMESPACE
                  valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
                - name: ETCDCTL_ENDPOINTS
                  value: etcd-0.etcd.$(NAMESPACE).svc:2379,etcd-1.etcd.$(NAMESPACE).svc:2379,etcd-2.etcd.$(NAMESPACE).svc:2379
              envFrom:
                - configMapRef: {name: telemetry, optional: true}
              volumeMounts:
                - {name: backups, mountPath: /backups}
              resources:
                requests: {cpu: 25m, memory: 64Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
          volumes:
            - name: backups
              persistentVolumeClaim: {claimName: backups}
