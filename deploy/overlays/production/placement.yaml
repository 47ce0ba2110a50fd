- {op: add, path: /spec/template/spec/priorityClassName, value: tenure}
# Spread over zones the same pods that the base spreads over nodes.
- {op: copy, from: /spec/template/spec/topologySpreadConstraints/0, path: /spec/template/spec/topologySpreadConstraints/-}
- {op: replace, path: /spec/template/spec/topologySpreadConstraints/1/topologyKey, value: topology.kubernetes.io/zone}
