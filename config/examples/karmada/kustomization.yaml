# Apply on Karmada's API server.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - 00-fleet.yaml
  - override.yaml
  - propagation.yaml
