image: wavesmith-test
tokensSecret: tokens
tenants:
  alpha: {}
