# Enforces on some members ahead of the rest. They are picked by name because
# Karmada does not apply overrides again when a cluster's labels change.
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata:
  namespace: certfence
  name: enforce-early
spec:
  resourceSelectors:
    - apiVersion: v1
      kind: ConfigMap
      name: 00-fleet
  overrideRules:
    - targetCluster:
        clusterNames: [your-first-member]
      overriders:
        fieldOverrider:
          - fieldPath: /data/policy.yaml
            yaml:
              - subPath: /topology/mode
                operator: replace
                value: enforce
