# Turns on everything that is off by default, except hostNetwork, which the restricted profile refuses.
image:
  repository: team/certfence
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
  pullSecrets: [{name: pull}]
policy:
  topology: {mode: enforce}
rbac: {readSecrets: true, readWorkloads: false, patchGateways: true, patchIngresses: true}
tls:
  secretName: serving
  caBundle: not parsed by the chart
  registrationAnnotations: {example.com/inject: serving}
  clientCAConfigMap: callers
monitoring:
  podMonitor: true
  rules: true
  dashboard: true
  labels: {release: prometheus}
ports: {webhook: 10250, metrics: 10271, health: 10272}
extraArgs: [--canary-interval=1m]
podAnnotations: {example.com/scrape: "true"}
podLabels: {team: edge}
priorityClassName: system-cluster-critical
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: dedicated, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions: [{key: pool, operator: Exists}]
