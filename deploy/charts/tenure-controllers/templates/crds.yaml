{{- /*
Helm never upgrades what is in a chart's crds folder, so the CRDs are templates. Deleting a CRD would
delete every object of its kind, so they are marked to outlive the release.
*/}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "generated/crds/*" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata.annotations "argocd.argoproj.io/sync-options" "Prune=false,Delete=false,ServerSideApply=true" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
