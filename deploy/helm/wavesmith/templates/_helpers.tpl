{{/* Short enough for "-replica" to fit in a label's 63 characters. */}}
{{- define "wavesmith.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) }}
{{- $name | trunc 55 | trimSuffix "-" }}
{{- end }}

{{/* The replicas' account. Empty for the namespace's default one. */}}
{{- define "wavesmith.serviceAccount" -}}
{{- $account := .Values.serviceAccount }}
{{- $account.name | default ($account.create | ternary (printf "%s-replica" (include "wavesmith.name" .)) "") }}
{{- end }}

{{/* These take a list: the root, and "replica" or "proxy". */}}
{{- define "wavesmith.selector" -}}
app.kubernetes.io/name: {{ (first .).Chart.Name }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "wavesmith.metadata" -}}
name: {{ include "wavesmith.name" (first .) }}-{{ last . }}
{{ include "wavesmith.namespaceAndLabels" . }}
{{- end }}

{{- define "wavesmith.namespaceAndLabels" -}}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "wavesmith.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "wavesmith.podAnnotations" -}}
{{- $scrape := dict "prometheus.io/scrape" "true" "prometheus.io/port" "9464" }}
{{- merge dict (get (first .).Values (last .)).podAnnotations $scrape | toYaml }}
{{- end }}

{{- define "wavesmith.pod" -}}
{{- $root := first . }}
{{- $values := get $root.Values (last .) -}}
automountServiceAccountToken: false
# A service named wavesmith would otherwise add WAVESMITH_ variables.
enableServiceLinks: false
imagePullSecrets: {{ toJson $root.Values.imagePullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "wavesmith.selector" . | nindent 8 }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "wavesmith.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{/* JSON's scalars and lists are TOML's too. toToml would write 2 as 2.0. */}}
{{- define "wavesmith.keys" -}}
{{- range $key, $value := . }}
{{ $key }} = {{ toJson $value }}
{{- end }}
{{- end }}

{{- define "wavesmith.config" -}}
listen = ["0.0.0.0:50942"]
metrics-listen = "0.0.0.0:9464"
cache-dir = "/var/cache/wavesmith"
drain-delay = {{ int .Values.replica.drainDelaySeconds }}
{{- if .Values.replica.tlsSecret }}
tls-cert = "/etc/wavesmith-tls/tls.crt"
tls-key = "/etc/wavesmith-tls/tls.key"
{{- end }}
{{- include "wavesmith.keys" .Values.config }}
{{- range $name, $limits := .Values.tenants }}

[tenants.{{ toJson $name }}]
token-file = "/etc/wavesmith-tokens/{{ $name }}"
{{- include "wavesmith.keys" $limits }}
{{- end }}
{{- end }}
