{{- $values := .Values.autoscaling }}
{{- if $values.enabled }}
{{- $deployment := printf "%s-replica" (include "wavesmith.name" .) }}
{{- /* A pod's name is at most 58 characters of its ReplicaSet's, and five more. */}}
{{- $pods := printf "namespace=%q,pod=~\"%s.*\"" .Release.Namespace (printf "%s-" $deployment | trunc 58) }}
{{- $query := printf "sum(avg_over_time(wavesmith_queue_depth{%s}[1m]))" $pods }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "wavesmith.metadata" (list . "replica") | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ $deployment }}
  minReplicaCount: {{ int $values.minReplicas }}
  maxReplicaCount: {{ int $values.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      # KEDA's own choice of name could be too long.
      name: {{ $deployment }}
      behavior:
        scaleDown:
          stabilizationWindowSeconds: {{ int $values.scaleDownAfterSeconds }}
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: {{ required "autoscaling.prometheusAddress is required" $values.prometheusAddress | quote }}
        query: {{ $values.query | default $query | quote }}
        threshold: {{ quote $values.queueDepth }}
        # A query that matches nothing is a fault to report, not an idle service to shrink.
        ignoreNullValues: "false"
{{- end }}
