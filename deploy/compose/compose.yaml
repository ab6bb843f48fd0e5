# HAProxy, two replicas and Valkey. Run ./make-secrets first.

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-replica: &replica
  <<: *confined
  image: ${WAVESMITH_IMAGE:-wavesmith}
  # The password is read here so that `docker inspect` does not show it.
  entrypoint:
    - sh
    - -ec
    - |
      password=$$(cat /run/secrets/valkey-password)
      export WAVESMITH_SHARED_CACHE="redis://:$$password@valkey"
      exec tini -- wavesmithd --config /etc/wavesmith/wavesmith.toml
  volumes:
    - ./wavesmith.toml:/etc/wavesmith/wavesmith.toml:ro
    # Folders, since the mount of a single file does not follow it when an editor replaces it.
    - ${SECRETS:-./secrets}/tokens:/run/tokens:ro
    - ${SECRETS:-./secrets}/replica:/run/tls:ro
  secrets: [valkey-password]
  networks: [inside]
  depends_on: [valkey]
  # The server fits its workers and caches to these.
  cpus: ${REPLICA_CPUS:-2}
  mem_limit: ${REPLICA_MEMORY:-8g}
  memswap_limit: ${REPLICA_MEMORY:-8g}
  pids_limit: 2048
  stop_grace_period: 5m
  healthcheck:
    test:
      - CMD
      - bash
      - -ec
      - |
        exec 3<>/dev/tcp/127.0.0.1/9464
        printf 'GET /ready HTTP/1.0\r\n\r\n' >&3
        read -r _ status _ <&3
        test "$$status" = 200
    interval: 5s
    timeout: 3s
    start_period: 30s

services:
  proxy:
    <<: *confined
    image: ${HAPROXY_IMAGE:-haproxy:3.0}
    entrypoint: [haproxy, -W, -db, -f, /etc/haproxy/haproxy.cfg]
    user: "99:99"
    environment:
      PROXY_LISTEN: 0.0.0.0:50942
      PROXY_TLS_CERT: /run/secrets/tls.crt
      PROXY_METRICS_LISTEN: 0.0.0.0:9464
      REPLICA_TLS_CA: /run/secrets/replica.crt
      REPLICA_TLS_NAME: replica
      REPLICA_1: replica-1:50942
      REPLICA_1_METRICS_PORT: "9464"
      REPLICA_2: replica-2:50942
      REPLICA_2_METRICS_PORT: "9464"
    volumes:
      - ../haproxy/haproxy.cfg:/etc/haproxy/haproxy.cfg:ro
    secrets: [tls.crt, tls.key, replica.crt]
    ports: ["${PUBLISH:-127.0.0.1:50942}:50942"]
    networks: [outside, inside]
    depends_on: [replica-1, replica-2]
    cpus: 1
    mem_limit: 512m
    # HAProxy's signal to finish its requests and exit.
    stop_signal: SIGUSR1
    stop_grace_period: 5m

  replica-1: *replica
  replica-2: *replica

  valkey:
    <<: *confined
    image: ${VALKEY_IMAGE:-valkey/valkey:8.1}
    entrypoint:
      - sh
      - -ec
      - |
        password=$$(cat /run/secrets/valkey-password)
        exec valkey-server - <<END
        requirepass $$password
        maxmemory ${VALKEY_CACHE:-1gb}
        maxmemory-policy allkeys-lru
        save ""
        END
    user: "999:999"
    secrets: [valkey-password]
    networks: [inside]
    cpus: 1
    mem_limit: ${VALKEY_MEMORY:-1536m}

networks:
  outside: {}
  # The replicas and Valkey have no way out.
  inside:
    internal: true

secrets:
  tls.crt:
    file: ${SECRETS:-./secrets}/tls.crt
  tls.key:
    file: ${SECRETS:-./secrets}/tls.key
  replica.crt:
    file: ${SECRETS:-./secrets}/replica/tls.crt
  valkey-password:
    file: ${SECRETS:-./secrets}/valkey-password
