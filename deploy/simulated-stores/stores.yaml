# Six stores in one process. They hold no data.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: simulated-stores
spec:
  replicas: 1
  # Stop the old pod before starting the new one: both would report the same store ids.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: simulated-stores
  template:
    metadata:
      labels:
        app.kubernetes.io/name: simulated-stores
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: stores
          image: tenure.example.com/tenure-demo:dev
          args: [simulate-stores, "scheduling:3479"]
          envFrom:
            - configMapRef: {name: telemetry, optional: true}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
