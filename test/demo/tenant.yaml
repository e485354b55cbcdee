# A tenant for the lab. cert-manager asks for one certificate for each listener.
# In the lab's DNS the first name is right, the second points elsewhere, and the third does not exist.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: web
  namespace: shop
  annotations:
    cert-manager.io/cluster-issuer: acme
spec:
  gatewayClassName: lab
  listeners:
    - name: shop
      hostname: shop.example.com
      port: 443
      protocol: HTTPS
      tls:
        certificateRefs: [{name: shop-example-com}]
    - name: moved
      hostname: moved.example.com
      port: 443
      protocol: HTTPS
      tls:
        certificateRefs: [{name: moved-example-com}]
    - name: typo
      hostname: typo.example.com
      port: 443
      protocol: HTTPS
      tls:
        certificateRefs: [{name: typo-example-com}]
---
# Karmada sends the Gateway and its Secrets to every member.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: web
  namespace: shop
spec:
  resourceSelectors:
    - {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway}
    - apiVersion: v1
      kind: Secret
      labelSelector:
        matchExpressions: [{key: cert-manager.io/next-private-key, operator: DoesNotExist}]
  placement: {}
