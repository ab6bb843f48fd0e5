# Built from deploy/Dockerfile and pushed to a registry of yours. Required.
image: ""
imagePullSecrets: []

# Each tenant with its limits, as in the server's own file. At least one is required.
#   alpha: {}
#   beta: {requests-per-second: 200, queue-bytes: 512MiB}
tenants: {}
# A Secret with a key for each tenant, which holds its tokens, one a line. Required.
tokensSecret: ""
# A Secret whose keys join the server's environment: WAVESMITH_SHARED_CACHE, and any AWS_ keys.
sharedCacheSecret: ""
# The replicas' account, for a shared cache in S3 with credentials=web-identity or container.
serviceAccount:
  create: false
  # Without create, an account that exists. With it, the default is the replicas' own name.
  name: ""
  # Such as eks.amazonaws.com/role-arn.
  annotations: {}
# Waives proxy.tlsSecret and replica.tlsSecret, as where a service mesh encrypts the traffic.
allowPlaintextTokens: false
# Further keys of the server's file, such as step-time.
config:
  disk-cache: 8GiB
  log-format: json

replica:
  # Without autoscaling.
  count: 2
  # The server fits its workers and caches to the limits.
  resources:
    requests: {cpu: "4", memory: 16Gi}
    limits: {cpu: "4", memory: 16Gi}
  # A Secret with tls.crt, tls.key and ca.crt, by which the proxies verify the replicas. The
  # certificate is for their service, as in wavesmith-replica.NAMESPACE.svc. Required.
  tlsSecret: ""
  # Keep it above config.disk-cache: a pod that outgrows it is evicted.
  cacheVolumeSize: 10Gi
  # A replica that is told to stop takes calls for this long, while the proxies notice,
  drainDelaySeconds: 5
  # and then has this long to finish them.
  drainSeconds: 300
  maxUnavailable: 1
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

autoscaling:
  # Needs KEDA, and a Prometheus that scrapes the replicas.
  enabled: false
  prometheusAddress: ""
  minReplicas: 2
  maxReplicas: 16
  # Requests running or waiting on the average replica. Twice its cores keeps them busy.
  queueDepth: 8
  # Replaces the query, which expects the labels namespace and pod.
  query: ""
  # A replica's warm caches go with it, so shrink late.
  scaleDownAfterSeconds: 600

proxy:
  # Before 3.0, two proxies may send one module to different replicas.
  image: haproxy:3.0
  count: 2
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {cpu: "2", memory: 512Mi}
  # How many replicas a proxy can know of.
  slots: 64
  # A Secret of type kubernetes.io/tls. Clients verify its certificate. Required.
  tlsSecret: ""
  # A Secret with ca.crt. Clients then need a certificate from that authority, and a token too.
  clientCaSecret: ""
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

service:
  # Any other type needs proxy.tlsSecret.
  type: ClusterIP
  port: 50942
  annotations: {}

# Lets only the proxies reach the replicas' gRPC port.
networkPolicy: true
clusterDomain: cluster.local
