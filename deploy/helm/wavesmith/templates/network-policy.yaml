{{- if .Values.networkPolicy }}
{{- $replica := list . "replica" }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "wavesmith.metadata" $replica | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "wavesmith.selector" $replica | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: grpc}]
      from:
        - podSelector:
            matchLabels: {{- include "wavesmith.selector" (list . "proxy") | nindent 14 }}
    - ports: [{port: metrics}]
{{- end }}
