image: wavesmith-test
imagePullSecrets: [{name: registry}]
tokensSecret: tokens
sharedCacheSecret: shared-cache
serviceAccount:
  create: true
  annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/wavesmith"}
tenants:
  alpha: {requests-per-second: 200.5, burst: 400}
  team_b-2: {queue-length: 64, queue-bytes: 512MiB}
config: {workers: 1, step-time: 120, verify-cache: 0.01, queue-bytes: 1073741824}
replica:
  tlsSecret: replica
  drainDelaySeconds: 3
  maxUnavailable: 25%
  podAnnotations: {prometheus.io/scrape: "false"}
  nodeSelector: {kubernetes.io/arch: amd64}
  tolerations: [{key: builds, operator: Exists}]
autoscaling: {enabled: true, prometheusAddress: "http://prometheus.monitoring:9090"}
proxy: {tlsSecret: server, clientCaSecret: clients, slots: 16}
service: {type: LoadBalancer, port: 443, annotations: {example.com/internal: "true"}}
clusterDomain: cluster.test
