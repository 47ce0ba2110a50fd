apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: tenure
value: 1000000
description: Above the workloads that depend on Tenure, and below Kubernetes' own components.
