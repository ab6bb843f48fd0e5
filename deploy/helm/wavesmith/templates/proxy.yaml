{{- $proxy := list . "proxy" }}
{{- $values := .Values.proxy }}
{{- $name := include "wavesmith.name" . }}
{{- $config := .Files.Get "files/haproxy.cfg" }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "wavesmith.metadata" $proxy | nindent 2 }}
data:
  haproxy.cfg: |
    {{- $config | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "wavesmith.metadata" $proxy | nindent 2 }}
spec:
  replicas: {{ int $values.count }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "wavesmith.selector" $proxy | nindent 6 }}
  template:
    metadata:
      labels: {{- include "wavesmith.selector" $proxy | nindent 8 }}
      annotations:
        checksum/config: {{ sha256sum $config | quote }}
        {{- include "wavesmith.podAnnotations" $proxy | nindent 8 }}
    spec:
      {{- include "wavesmith.pod" $proxy | nindent 6 }}
      terminationGracePeriodSeconds: {{ add .Values.replica.drainDelaySeconds .Values.replica.drainSeconds }}
      containers:
        - name: haproxy
          image: {{ $values.image | quote }}
          command: [haproxy, -W, -db, -f, /etc/haproxy/haproxy.cfg]
          env:
            - {name: PROXY_LISTEN, value: "0.0.0.0:50942"}
            - {name: PROXY_METRICS_LISTEN, value: "0.0.0.0:9464"}
            - name: REPLICAS
              value: "{{ $name }}-replica.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}:50942"
            - {name: REPLICAS_METRICS_PORT, value: "9464"}
            - {name: REPLICAS_MAX, value: "{{ int $values.slots }}"}
            {{- if $values.tlsSecret }}
            - {name: PROXY_TLS_CERT, value: /etc/haproxy-tls/tls.crt}
            {{- end }}
            {{- if $values.clientCaSecret }}
            - {name: PROXY_TLS_CLIENT_CA, value: /etc/haproxy-client-ca/ca.crt}
            {{- end }}
            {{- if .Values.replica.tlsSecret }}
            - {name: REPLICA_TLS_CA, value: /etc/haproxy-replica-ca/ca.crt}
            - {name: REPLICA_TLS_NAME, value: "{{ $name }}-replica.{{ .Release.Namespace }}.svc"}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50942}
            - {name: metrics, containerPort: 9464}
          readinessProbe:
            httpGet: {path: /live, port: metrics}
            initialDelaySeconds: 3
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /live, port: metrics}
            timeoutSeconds: 5
          # New connections arrive until every node has dropped the pod from the service. After
          # that, the image's stop signal, SIGUSR1, lets the requests finish.
          lifecycle:
            preStop:
              exec:
                command: [sleep, "{{ int .Values.replica.drainDelaySeconds }}"]
          resources: {{- toYaml $values.resources | nindent 12 }}
          securityContext: {{- include "wavesmith.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/haproxy, readOnly: true}
            {{- if $values.tlsSecret }}
            - {name: tls, mountPath: /etc/haproxy-tls, readOnly: true}
            {{- end }}
            {{- if $values.clientCaSecret }}
            - {name: client-ca, mountPath: /etc/haproxy-client-ca, readOnly: true}
            {{- end }}
            {{- if .Values.replica.tlsSecret }}
            - {name: replica-ca, mountPath: /etc/haproxy-replica-ca, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}-proxy}
        {{- with $values.tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- with $values.clientCaSecret }}
        - name: client-ca
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- with .Values.replica.tlsSecret }}
        - name: replica-ca
          secret: {secretName: {{ quote . }}, defaultMode: 0440, items: [{key: ca.crt, path: ca.crt}]}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "wavesmith.metadata" $proxy | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "wavesmith.selector" $proxy | nindent 4 }}
  ports:
    - {name: grpc, port: {{ int .Values.service.port }}, targetPort: grpc, appProtocol: tcp}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "wavesmith.metadata" $proxy | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "wavesmith.selector" $proxy | nindent 6 }}
