{{- /*
The objects have the same names as in the kustomize bases, whatever the release is called. Fences and
users' RoleBindings refer to those names.
*/}}
{{- range $name, $values := dict "ownership-operator" .Values.ownershipOperator "election-controller" .Values.electionController }}
{{- if $values.enabled }}
{{- $controller := dict "name" $name "values" $values "root" $ }}
{{- range $path, $_ := $.Files.Glob (printf "generated/%s/*" $name) }}
---
{{ $.Files.Get $path | trimPrefix "---\n" }}
{{- end }}
---
{{ include "tenure.account" $controller }}
---
{{ include "tenure.deployment" $controller }}
{{- if $.Values.podMonitor.enabled }}
---
{{ include "tenure.podMonitor" $controller }}
{{- end }}
{{- end }}
{{- end }}
