# Scrapes the port "metrics" of every named pod in the namespace, so a new service needs no change here.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: tenure
  namespace: tenure
spec:
  selector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: Exists}
  # The alerts tell services apart by their job.
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
    # The shortest alerts wait 30 s, which should span more than one scrape.
    - {port: metrics, interval: 15s}
