# One policy for the fleet. Members act on topology, the control plane on preflight.
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: certfence
  name: 00-fleet
  labels:
    certfence.io/policy: "true"
data:
  policy.yaml: |
    version: 1
    topology:
      mode: audit
      controlPlaneIssuers: [ClusterIssuer/acme]
    preflight:
      mode: audit
