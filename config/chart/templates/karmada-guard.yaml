{{- if eq .Values.controlPlane.part "karmada" }}
# To Karmada's API server, a registration stored for propagation is one of its own.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "certfence.clusterMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - key: certfence.io/role
          operator: In
          values: [member, standalone]
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: ["*"]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        operations: [CREATE, UPDATE]
  validations:
    # The selector also matches the old object, whose replacement must pass.
    - expression: object.metadata.?labels[?'certfence.io/role'].orValue('') == 'control-plane'
      reason: Forbidden
      message: >-
        a member's certfence registration would be live on the Karmada control plane;
        install it on each member directly
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "certfence.clusterMetadata" . | nindent 2 }}
spec:
  policyName: certfence
  validationActions: [Deny]
{{- end }}
