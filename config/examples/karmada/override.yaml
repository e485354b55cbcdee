# Enforces on the members labelled certfence.io/early=true, ahead of the rest.
# To pick members by name, use targetCluster.clusterNames.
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
        labelSelector:
          matchLabels:
            certfence.io/early: "true"
      overriders:
        fieldOverrider:
          - fieldPath: /data/policy.yaml
            yaml:
              - subPath: /topology/mode
                operator: replace
                value: enforce
