image:
  # Where "make images" pushed the images. No registry serves this default.
  registry: tenure.example.com
  # The default is the chart's appVersion.
  tag: ""
  # The names of Secrets to pull with.
  pullSecrets: []

crds:
  # The CRDs are upgraded with the release, and stay when it is uninstalled.
  install: true

# Limits both controllers, and their permissions, to one namespace. Empty means all.
watchNamespace: ""

podMonitor:
  # It needs the Prometheus Operator.
  enabled: false
  # The labels by which your Prometheus selects PodMonitors.
  labels: {}

# The operator needs LeaderWorkerSet in the cluster.
ownershipOperator:
  enabled: true
  replicas: 2
  # Pins the image, as in sha256:0123..., instead of image.tag.
  imageDigest: ""
  # Further flags, such as --log-level=debug.
  extraArgs: []
  # Further variables, such as GOMEMLIMIT or OTEL_EXPORTER_OTLP_ENDPOINT, as in a container's env.
  env: []
  resources:
    requests: {cpu: 10m, memory: 64Mi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # The node labels to spread the replicas over, where possible. Add topology.kubernetes.io/zone for zones.
  spreadOver: [kubernetes.io/hostname]

# The settings are the same as the operator's.
electionController:
  enabled: true
  replicas: 2
  imageDigest: ""
  extraArgs: []
  env: []
  resources:
    requests: {cpu: 10m, memory: 64Mi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  spreadOver: [kubernetes.io/hostname]
