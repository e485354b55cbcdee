apiVersion: v1
kind: Namespace
metadata:
  name: certfence-control-plane
  labels:
    app.kubernetes.io/name: certfence
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
