{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "wavesmith.serviceAccount" . | quote }}
  {{- include "wavesmith.namespaceAndLabels" (list . "replica") | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
# Nothing calls the cluster's API. A cloud's webhook mounts a token of its own.
automountServiceAccountToken: false
{{- end }}
