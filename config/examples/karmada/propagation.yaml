# Sends the two policy ConfigMaps, and nothing else, to every member.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  namespace: certfence
  name: fleet-policy
spec:
  resourceSelectors:
    - apiVersion: v1
      kind: ConfigMap
      name: 00-fleet
    - apiVersion: v1
      kind: ConfigMap
      name: 00-early
  placement:
    # A member keeps its policy while it is tainted as unreachable or not ready.
    clusterTolerations:
      - operator: Exists
