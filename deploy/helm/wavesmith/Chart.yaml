apiVersion: v2
name: wavesmith
description: A compile server for AMD GPUs, as replicas behind HAProxy
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
