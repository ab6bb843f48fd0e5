# Ends TLS at the proxy: docker compose -f compose.yaml -f tls.yaml up -d

services:
  proxy:
    environment:
      PROXY_TLS_CERT: /run/secrets/tls.crt
    secrets: [tls.crt, tls.key]

secrets:
  tls.crt:
    file: ${SECRETS:-./secrets}/tls.crt
  tls.key:
    file: ${SECRETS:-./secrets}/tls.key
