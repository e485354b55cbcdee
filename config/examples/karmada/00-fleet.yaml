# One policy for the fleet. Members act on topology, the control plane on preflight.
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: certfence
  name: 00-fleet
  labels:
    certfence.io/policy: "true"
data:
  # With no topology.mode, the early members enforce and the rest audit. With one, it holds for all of them.
  policy.yaml: |
    version: 1
    topology:
      action: reject
    preflight:
      mode: audit
