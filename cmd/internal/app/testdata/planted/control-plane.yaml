# Each PLANTED is a credential, and the test fills in each $KEY. None may reach a dump or any output.
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: east}
spec:
  syncMode: Push
  apiEndpoint: https://admin:PLANTED@east.example.com
  proxyURL: socks5://user:PLANTED@proxy.example.com
  proxyHeader: {Proxy-Authorization: PLANTED}
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  namespace: karmada-es-east
  name: shop-example-com-1
  annotations:
    policy.karmada.io/applied-overrides: '[{"overriders": {"plaintext": [{"value": "$KEY64"}]}}]'
spec:
  workload:
    manifests:
    - apiVersion: v1
      kind: Secret
      metadata:
        namespace: shop
        name: shop-example-com
        annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"data": {"tls.key": "$KEY64"}}'}
      data: {tls.key: $KEY64}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: shop, name: app}
      spec: {template: {spec: {containers: [{name: app, env: [{name: PASSWORD, value: PLANTED}]}]}}}
status:
  manifestStatuses: [{identifier: {ordinal: 0, version: v1, kind: Secret, resource: secrets, name: x}, status: {key: PLANTED}}]
---
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata: {namespace: shop, name: shop-example-com-secret}
spec:
  resource: {apiVersion: v1, kind: Secret, namespace: shop, name: shop-example-com}
  clusters: [{name: east}]
status:
  aggregatedStatus:
  - clusterName: east
    appliedMessage: 'Patch "https://admin:PLANTED@east.example.com/api": EOF'
    status: {key: PLANTED}
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {namespace: shop, name: keys}
spec:
  resourceSelectors: [{apiVersion: v1, kind: Secret}]
  overrideRules:
  - overriders:
      plaintext:
      - {path: /data/tls.key, operator: replace, value: $KEY64}
      - {path: /stringData, operator: add, value: {password: PLANTED}}
      - {path: /metadata/annotations/example.com~1note, operator: add, value: PLANTED}
      - {path: /metadata/annotations, operator: add, value: {example.com/note: PLANTED}}
      annotationsOverrider: [{operator: add, value: {example.com/note: PLANTED}}]
      fieldOverrider: [{fieldPath: /data/config, json: [{subPath: /password, operator: add, value: PLANTED}]}]
---
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterOverridePolicy
metadata: {name: arguments}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
  overriders:
    argsOverrider: [{containerName: app, operator: add, value: [--db=PLANTED]}]
    commandOverrider: [{containerName: app, operator: add, value: [PLANTED]}]
    plaintext: [{path: /spec/template/spec/containers/0/env, operator: add, value: [{name: A, value: PLANTED}]}]
