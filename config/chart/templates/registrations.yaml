{{- if include "certfence.isGuarded" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "certfence.clusterMetadata" . | nindent 2 }}
  {{- with .Values.tls.registrationAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
webhooks:
  - {{ include "certfence.webhook" (list . "mutate" .Values.timeoutSeconds) | indent 4 | trim }}
    rules:
      - apiGroups: [cert-manager.io]
        apiVersions: [v1]
        resources: [certificates]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      {{- if include "certfence.checksTopology" . }}
      - apiGroups: [acme.cert-manager.io]
        apiVersions: [v1]
        resources: [challenges]
        operations: [CREATE]
        scope: Namespaced
      {{- end }}
    matchConditions:
      - name: not-being-deleted
        expression: "!has(object.metadata.deletionTimestamp)"
      - name: new-or-changed
        expression: >-
          request.operation != 'UPDATE'
          || object.?spec != oldObject.?spec
          || object.metadata.?labels != oldObject.metadata.?labels
          || object.metadata.?annotations != oldObject.metadata.?annotations
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "certfence.clusterMetadata" . | nindent 2 }}
  {{- with .Values.tls.registrationAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
webhooks:
  - {{ include "certfence.webhook" (list . "validate" .Values.timeoutSeconds) | indent 4 | trim }}
    rules:
      - apiGroups: [cert-manager.io]
        apiVersions: [v1]
        resources: [certificates]
        operations: [CREATE]
        scope: Namespaced
      - apiGroups: [acme.cert-manager.io]
        apiVersions: [v1]
        resources: [orders{{ if include "certfence.checksTopology" . }}, challenges{{ end }}]
        operations: [CREATE]
        scope: Namespaced
  # Only warns, so that a mistake in a policy shows when it is applied.
  - {{ include "certfence.webhook" (list . "validate-policy" 1) | indent 4 | trim }}
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ quote .Release.Namespace }}
    matchConditions:
      - name: labelled-or-holds-a-policy
        expression: >-
          object.metadata.?labels[?'certfence.io/policy'].hasValue()
          || object.?data[?'policy.yaml'].hasValue()
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps]
        operations: [CREATE, UPDATE]
        scope: Namespaced
{{- end }}
