# It has no rights. A mesh takes the pods' identity from it.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tokengate.metadata" . | nindent 2 }}
automountServiceAccountToken: false
