---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  creationTimestamp: "2026-06-01T10:00:00Z"
  name: web
  namespace: shop
spec:
  dnsNames:
  - shop.example.com
  issuerRef:
    kind: ClusterIssuer
    name: acme
  secretName: web
---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: acme
spec:
  acme:
    server: https://acme-v02.api.letsencrypt.org/directory
    solvers:
    - http01:
        ingress: {}
