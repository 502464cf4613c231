{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tokengate.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "tokengate.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $name, $listener := include "tokengate.listeners" . | fromYaml }}
    {{- /* A rule with no peers would admit everyone. */}}
    {{- with get $.Values.networkPolicy $name }}
    - ports: [{protocol: TCP, port: {{ $listener.port }}}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- end }}
{{- end }}
