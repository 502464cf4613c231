apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tokengate.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- include "tokengate.config" . | nindent 4 }}
