{{- $_ := required "image is required: build deploy/Dockerfile and push it" .Values.image }}
{{- $_ := required "tokensSecret is required: a Secret with a key for each tenant" .Values.tokensSecret }}
{{- if not .Values.tenants }}
{{- fail "tenants must name at least one tenant" }}
{{- end }}
{{- if and .Values.proxy.clientCaSecret (not .Values.proxy.tlsSecret) }}
{{- fail "proxy.clientCaSecret needs proxy.tlsSecret" }}
{{- end }}
{{- if and (ne .Values.service.type "ClusterIP") (not .Values.proxy.tlsSecret) }}
{{- fail "a service.type other than ClusterIP needs proxy.tlsSecret" }}
{{- end }}
{{- if not (or .Values.allowPlaintextTokens (and .Values.proxy.tlsSecret .Values.replica.tlsSecret)) }}
{{- fail "tokens would cross the network in the clear: set proxy.tlsSecret and replica.tlsSecret, or allowPlaintextTokens=true" }}
{{- end }}
{{- if and .Values.serviceAccount.annotations (not .Values.serviceAccount.create) }}
{{- fail "serviceAccount.annotations needs serviceAccount.create" }}
{{- end }}
{{- $most := .Values.autoscaling.enabled | ternary .Values.autoscaling.maxReplicas .Values.replica.count }}
{{- if gt (int $most) (int .Values.proxy.slots) }}
{{- fail (printf "proxy.slots must be at least %d, the most replicas" (int $most)) }}
{{- end }}
