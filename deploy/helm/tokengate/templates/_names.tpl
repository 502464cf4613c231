{{- define "tokengate.name" -}}
{{ ternary .Release.Name (printf "%s-tokengate" .Release.Name) (contains "tokengate" .Release.Name) }}
{{- end }}

{{- define "tokengate.selector" -}}
app.kubernetes.io/name: tokengate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tokengate.metadata" -}}
name: {{ include "tokengate.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "tokengate.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "tokengate.image" -}}
{{ required "image.repository is required: build the Dockerfile, and push it to your registry" .repository }}
{{- if .digest }}@{{ .digest }}{{ else }}:{{ .tag }}{{ end }}
{{- end }}

{{/* Each listener's port, and the start of its settings' names. */}}
{{- define "tokengate.listeners" -}}
oauth: {port: 8081, prefix: ""}
admin: {port: 8082, prefix: admin-}
filter: {port: 8083, prefix: filter-}
{{- end }}
