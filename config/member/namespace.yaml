apiVersion: v1
kind: Namespace
metadata:
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
