{{- $replica := list . "replica" }}
{{- $values := .Values.replica }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "wavesmith.metadata" $replica | nindent 2 }}
data:
  wavesmith.toml: |
    {{- include "wavesmith.config" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "wavesmith.metadata" $replica | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ int $values.count }}
  {{- end }}
  # A ready replica is of no use until DNS has told the proxies of it.
  minReadySeconds: 35
  strategy:
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "wavesmith.selector" $replica | nindent 6 }}
  template:
    metadata:
      labels: {{- include "wavesmith.selector" $replica | nindent 8 }}
      annotations:
        checksum/config: {{ include "wavesmith.config" . | sha256sum | quote }}
        {{- include "wavesmith.podAnnotations" $replica | nindent 8 }}
    spec:
      {{- include "wavesmith.pod" $replica | nindent 6 }}
      {{- with include "wavesmith.serviceAccount" . }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      terminationGracePeriodSeconds: {{ add $values.drainDelaySeconds $values.drainSeconds }}
      containers:
        - name: wavesmith
          image: {{ .Values.image | quote }}
          args: [--config, /etc/wavesmith/wavesmith.toml]
          {{- with .Values.sharedCacheSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          ports:
            - {name: grpc, containerPort: 50942}
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /live, port: metrics}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /ready, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /live, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml $values.resources | nindent 12 }}
          securityContext: {{- include "wavesmith.containerSecurity" . | nindent 12 }}
          # Whole volumes, since a subPath would not follow a change of its Secret.
          volumeMounts:
            - {name: config, mountPath: /etc/wavesmith, readOnly: true}
            - {name: tokens, mountPath: /etc/wavesmith-tokens, readOnly: true}
            {{- if $values.tlsSecret }}
            - {name: tls, mountPath: /etc/wavesmith-tls, readOnly: true}
            {{- end }}
            - {name: cache, mountPath: /var/cache/wavesmith}
      volumes:
        - name: config
          configMap: {name: {{ include "wavesmith.name" . }}-replica}
        - name: tokens
          secret: {secretName: {{ quote .Values.tokensSecret }}, defaultMode: 0440}
        {{- with $values.tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        - name: cache
          emptyDir: {sizeLimit: {{ quote $values.cacheVolumeSize }}}
---
# Headless, so that its name has the address of each replica.
apiVersion: v1
kind: Service
metadata: {{- include "wavesmith.metadata" $replica | nindent 2 }}
spec:
  clusterIP: None
  # The proxies check readiness themselves, and would cut the calls of a draining replica if its
  # address left DNS.
  publishNotReadyAddresses: true
  selector: {{- include "wavesmith.selector" $replica | nindent 4 }}
  ports:
    - {name: grpc, port: 50942, targetPort: grpc}
    - {name: metrics, port: 9464, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "wavesmith.metadata" $replica | nindent 2 }}
spec:
  maxUnavailable: {{ $values.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "wavesmith.selector" $replica | nindent 6 }}
