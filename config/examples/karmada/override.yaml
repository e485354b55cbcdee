# Enforces topology on some members ahead of the rest.
#
# 00-fleet is never overridden: an override that fails would cut a member off
# from it, pause included. 00-early sorts before it, so 00-fleet has the last word.
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: certfence
  name: 00-early
  labels:
    certfence.io/policy: "true"
data:
  policy.yaml: |
    version: 1
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata:
  namespace: certfence
  name: enforce-early
spec:
  resourceSelectors:
    - apiVersion: v1
      kind: ConfigMap
      name: 00-early
  overrideRules:
    # By name, because Karmada does not apply overrides again when a cluster's
    # labels change. Keep "none": an empty list would select every member.
    - targetCluster:
        clusterNames: [none]
      overriders:
        plaintext:
          - path: /data/policy.yaml
            operator: add
            value: |
              version: 1
              topology:
                mode: enforce
