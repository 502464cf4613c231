apiVersion: v1
kind: Service
metadata:
  {{- include "tokengate.metadata" . | nindent 2 }}
  {{- with .Values.serviceAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: ClusterIP
  selector:
    {{- include "tokengate.selector" . | nindent 4 }}
  ports:
    {{- range $name, $listener := include "tokengate.listeners" . | fromYaml }}
    - name: {{ if get $.Values.tls $name }}https{{ else }}http{{ end }}-{{ $name }}
      port: {{ $listener.port }}
      targetPort: {{ $name }}
    {{- end }}
