apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
  - role: control-plane
    # The node ports of ../overlays/kind/host-ports.yaml. kind maps each to a free port on the host.
    extraPortMappings:
      - {containerPort: 30000, listenAddress: 127.0.0.1}
      - {containerPort: 30001, listenAddress: 127.0.0.1}
      - {containerPort: 30002, listenAddress: 127.0.0.1}
      - {containerPort: 30003, listenAddress: 127.0.0.1}
      - {containerPort: 30004, listenAddress: 127.0.0.1}
      - {containerPort: 30010, listenAddress: 127.0.0.1}
      - {containerPort: 30011, listenAddress: 127.0.0.1}
      - {containerPort: 30020, listenAddress: 127.0.0.1}
      - {containerPort: 30021, listenAddress: 127.0.0.1}
      - {containerPort: 30030, listenAddress: 127.0.0.1}
      # The node port of ../demo-console.
      - {containerPort: 30031, listenAddress: 127.0.0.1}
