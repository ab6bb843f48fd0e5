image: wavesmith-test
tokensSecret: tokens
tenants:
  alpha: {}
allowPlaintextTokens: true
serviceAccount: {name: existing}
config: {disk-cache: 0, log-format: text}
replica: {count: 1, drainDelaySeconds: 0}
proxy: {count: 1, tlsSecret: server}
service: {type: NodePort}
networkPolicy: false
