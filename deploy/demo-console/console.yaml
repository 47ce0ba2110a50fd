apiVersion: v1
kind: ServiceAccount
metadata: {name: console}
---
# A privileged pod on the control plane's node has these powers anyway.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: demo-console}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: console}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: console}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: demo-console
  template:
    metadata:
      labels:
        app.kubernetes.io/name: demo-console
    spec:
      serviceAccountName: console
      enableServiceLinks: false
      # It sends signals to the other pods on its node, and cuts off their network.
      hostPID: true
      containers:
        - name: console
          image: tenure.example.com/tenure-demo:dev
          args: [console, $(JAEGER_URL)]
          securityContext: {privileged: true, runAsUser: 0}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          # "make demo-kind" writes this, because only the host knows Jaeger's port.
          envFrom:
            - configMapRef: {name: console}
          readinessProbe:
            httpGet: {path: /icon.svg, port: 7380}
            periodSeconds: 1
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: scratch
          emptyDir: {medium: Memory}
---
apiVersion: v1
kind: Service
metadata: {name: console}
spec:
  type: NodePort
  selector:
    app.kubernetes.io/name: demo-console
  ports:
    - {port: 7380, nodePort: 30031}
