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
  - {{ include "certfence.webhook" (list . "mutate") | indent 4 | trim }}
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
  - {{ include "certfence.webhook" (list . "validate") | indent 4 | trim }}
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
{{- end }}
