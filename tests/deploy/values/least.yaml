image: wavesmith-test
tokensSecret: tokens
tenants:
  alpha: {}
proxy: {tlsSecret: server}
replica: {tlsSecret: replica}
