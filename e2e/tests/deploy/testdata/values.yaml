image: {registry: "registry.example.com:5000/team", tag: "1.10", pullSecrets: [pull]}
watchNamespace: default
podMonitor: {enabled: true, labels: {release: prometheus}}
ownershipOperator:
  replicas: 3
  imageDigest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  extraArgs: [--log-level=debug]
  env: [{name: GOMEMLIMIT, value: 450MiB}]
  resources: {limits: {memory: 512Mi}}
  podAnnotations: {team: platform}
  priorityClassName: high
  nodeSelector: {pool: system}
  tolerations: [{key: dedicated, operator: Exists}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: spot, operator: DoesNotExist}]}]
  spreadOver: [kubernetes.io/hostname, topology.kubernetes.io/zone]
