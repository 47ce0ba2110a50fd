---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: leasecandidates.tenure.example.com
spec:
  group: tenure.example.com
  names:
    kind: LeaseCandidate
    listKind: LeaseCandidateList
    plural: leasecandidates
    singular: leasecandidate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.leaseName
      name: Lease
      type: string
    - jsonPath: .spec.binaryVersion
      name: Binary
      type: string
    - jsonPath: .spec.emulationVersion
      name: Emulation
      type: string
    - jsonPath: .spec.priority
      name: Priority
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A LeaseCandidate registers one replica as a candidate for a Lease in the same namespace. Its name
          becomes the Lease's holderIdentity if it is chosen.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: LeaseCandidateSpec is written by the candidate, except for
              PingTime, which the controller writes.
            properties:
              binaryVersion:
                description: A Version is a semantic version, such as 1.4.0 or 2.0.0-rc.1.
                maxLength: 128
                type: string
                x-kubernetes-validations:
                - message: must be a semantic version such as 1.4.0, without a leading
                    v
                  rule: self.matches('^(0|[1-9][0-9]{0,8})([.](0|[1-9][0-9]{0,8})){2}(-(0|[1-9][0-9]*|[0-9]*[-A-Za-z][-0-9A-Za-z]*)([.](0|[1-9][0-9]*|[0-9]*[-A-Za-z][-0-9A-Za-z]*))*)?([+][-0-9A-Za-z]+([.][-0-9A-Za-z]+)*)?$')
              emulationVersion:
                description: |-
                  EmulationVersion is the version whose behavior the binary emulates. It defaults to
                  BinaryVersion.
                maxLength: 128
                type: string
                x-kubernetes-validations:
                - message: must be a semantic version such as 1.4.0, without a leading
                    v
                  rule: self.matches('^(0|[1-9][0-9]{0,8})([.](0|[1-9][0-9]{0,8})){2}(-(0|[1-9][0-9]*|[0-9]*[-A-Za-z][-0-9A-Za-z]*)([.](0|[1-9][0-9]*|[0-9]*[-A-Za-z][-0-9A-Za-z]*))*)?([+][-0-9A-Za-z]+([.][-0-9A-Za-z]+)*)?$')
              leaseName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
                x-kubernetes-validations:
                - message: leaseName cannot change
                  rule: self == oldSelf
              pingTime:
                description: |-
                  PingTime is set by the controller to check that the candidate is alive. While it is later than
                  RenewTime, the candidate must answer by updating RenewTime.
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                type: string
              preferredStrategies:
                default:
                - OldestEmulationVersion
                description: |-
                  PreferredStrategies lists strategies, the most preferred first. The controller merges the lists
                  of all candidates for a Lease.
                items:
                  description: A Strategy names a way to choose a Lease's holder.
                    A third party's has the form domain/Name.
                  maxLength: 317
                  type: string
                  x-kubernetes-validations:
                  - message: must be OldestEmulationVersion, or a name such as tenure.example.com/NewestVersion
                    rule: self == 'OldestEmulationVersion' || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                maxItems: 8
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: a strategy is listed twice
                  rule: self.all(a, self.exists_one(b, a == b))
              priority:
                format: int32
                type: integer
              renewTime:
                description: |-
                  RenewTime is updated by the candidate, and any change shows that it is alive. The controller
                  never compares it with a clock.
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                type: string
            required:
            - binaryVersion
            - leaseName
            type: object
            x-kubernetes-validations:
            - message: emulationVersion must not be above binaryVersion
              rule: '!has(self.emulationVersion) || [0, 1, 2].all(i, [0, 1].exists(j,
                j < i && self.emulationVersion.split(''.'')[j] != self.binaryVersion.split(''.'')[j])
                || int(self.emulationVersion.find(''^[0-9.]+'').split(''.'')[i]) <=
                int(self.binaryVersion.find(''^[0-9.]+'').split(''.'')[i]))'
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
