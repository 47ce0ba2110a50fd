apiVersion: v1
kind: ConfigMap
metadata: {name: telemetry, namespace: tenure}
data:
  # Only traces are exported, because Jaeger does not accept metrics.
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: http://otlp.tenure.svc:4318/v1/traces
---
apiVersion: v1
kind: Service
metadata: {name: otlp, namespace: tenure}
spec:
  selector: {tenure.example.com/receives: otlp}
  ports: [{port: 4318}]
