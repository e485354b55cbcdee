# Apply on one cluster to pause certfence there, and delete to resume. Karmada
# does not own this ConfigMap, so it leaves it alone.
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: certfence
  name: 99-local
  labels:
    certfence.io/policy: "true"
    # On the control plane, keeps the pause from reaching the members.
    resourcetemplate.karmada.io/claimed-by: certfence
data:
  policy.yaml: |
    version: 1
    paused: true
