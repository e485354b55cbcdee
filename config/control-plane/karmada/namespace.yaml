apiVersion: v1
kind: Namespace
metadata:
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    # Karmada copies namespaces to every member unless told not to.
    namespace.karmada.io/skip-auto-propagation: "true"
    resourcetemplate.karmada.io/claimed-by: certfence
