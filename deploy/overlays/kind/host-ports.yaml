# Clients dial each instance at the address that it advertises, so each pod needs its own node port.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Service
    metadata: {name: host-etcd-0, namespace: tenure}
    spec: {type: NodePort, ports: [{port: 2379, nodePort: 30000}], publishNotReadyAddresses: true, selector: {statefulset.kubernetes.io/pod-name: etcd-0}}
  - apiVersion: v1
    kind: Service
    metadata: {name: host-etcd-1, namespace: tenure}
    spec: {type: NodePort, ports: [{port: 2379, nodePort: 30001}], publishNotReadyAddresses: true, selector: {statefulset.kubernetes.io/pod-name: etcd-1}}
  - apiVersion: v1
    kind: Service
    metadata: {name: host-etcd-2, namespace: tenure}
    spec: {type: NodePort, ports: [{port: 2379, nodePort: 30002}], publishNotReadyAddresses: true, selector: {statefulset.kubernetes.io/pod-name: etcd-2}}
  - apiVersion: v1
    kind: Service
    metadata: {name: host-etcd-3, namespace: tenure}
    spec: {type: NodePort, ports: [{port: 2379, nodePort: 30003}], publishNotReadyAddresses: true, selector: {statefulset.kubernetes.io/pod-name: etcd-3}}
  - apiVersion: v1
    kind: Service
    metadata: {name: host-etcd-4, namespace: tenure}
    spec: {type: NodePort, ports: [{port: 2379, nodePort: 30004}], publishNotReadyAddresses: true, selector: {statefulset.kubernetes.io/pod-name: etcd-4}}
  - apiVersion: v1
    kind: Service
    metadata: {name: host-tso-0, namespace: tenure}
    spec: {type: NodePort, ports: [{port: 3379, nodePort: 30010}], publishNotReadyAddresses: true, selector: {statefulset.kubernetes.io/pod-name: tso-0}}
  - apiVersion: v1
    kind: Service
    metadata: {name: host-tso-1, namespace: tenure}
    spec: {type: NodePort, ports: [{port: 3379, nodePort: 30011}], publishNotReadyAddresses: true, selector: {statefulset.kubernetes.io/pod-name: tso-1}}
  - apiVersion: v1
    kind: Service
    metadata: {name: host-scheduling-0, namespace: tenure}
    spec: {type: NodePort, ports: [{port: 3479, nodePort: 30020}], publishNotReadyAddresses: true, selector: {statefulset.kubernetes.io/pod-name: scheduling-0}}
  - apiVersion: v1
    kind: Service
    metadata: {name: host-scheduling-1, namespace: tenure}
    spec: {type: NodePort, ports: [{port: 3479, nodePort: 30021}], publishNotReadyAddresses: true, selector: {statefulset.kubernetes.io/pod-name: scheduling-1}}
  - apiVersion: v1
    kind: Service
    metadata: {name: host-jaeger, namespace: tenure}
    spec: {type: NodePort, ports: [{port: 16686, nodePort: 30030}], selector: {app.kubernetes.io/name: jaeger}}
