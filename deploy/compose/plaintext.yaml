# Lets clients reach the proxy without TLS, so that whoever sees the traffic has their tokens:
#
#     docker compose -f compose.yaml -f plaintext.yaml up -d

services:
  proxy:
    environment:
      PROXY_TLS_CERT: ""
