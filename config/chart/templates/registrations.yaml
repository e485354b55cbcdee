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
        resources: [orders, challenges]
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
        resources: [certificates{{ if include "certfence.checksTopology" . }}, certificaterequests{{ end }}]
        operations: [CREATE]
        scope: Namespaced
      - apiGroups: [acme.cert-manager.io]
        apiVersions: [v1]
        resources: [orders{{ if include "certfence.checksTopology" . }}, challenges{{ end }}]
        operations: [CREATE]
        scope: Namespaced
    {{- if include "certfence.checksTopology" . }}
    matchConditions:
      # Service meshes and CSI drivers make requests of their own, which must not wait for certfence.
      - name: request-of-a-certificate
        expression: >-
          request.resource.resource != 'certificaterequests'
          || object.metadata.?ownerReferences.orValue([]).exists(owner,
          owner.kind == 'Certificate' && owner.apiVersion.startsWith('cert-manager.io/'))
    {{- end }}
  {{- /* "helm upgrade --reuse-values" leaves out a default that an earlier chart lacked. */}}
  {{- if and (include "certfence.checksTopology" .) (ne (toString .Values.guardSecrets) "false") }}
  # These reviews carry private keys, so the conditions let through only cert-manager's overwriting of a copy.
  - {{ include "certfence.webhook" (list . "validate" .Values.timeoutSeconds "validate-secret") | indent 4 | trim }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        operations: [UPDATE]
        scope: Namespaced
    matchConditions:
      - name: written-by-cert-manager
        expression: request.?options.?fieldManager.orValue('') == 'cert-manager-certificates-issuing'
      - name: marked-as-a-copy
        expression: >-
          ['work.karmada.io/name', 'reconcile.external-secrets.io/data-hash', 'reflector.v1.k8s.emberstack.com/reflects',
          'replicator.v1.mittwald.de/replicated-from-version'].exists(key, key in oldObject.metadata.?annotations.orValue({}))
          || ['reconcile.external-secrets.io/managed', 'generate.kyverno.io/policy-name'].exists(key,
          key in oldObject.metadata.?labels.orValue({}))
          || oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
          owner.kind in ['ExternalSecret', 'AppliedManifestWork', 'AppliedWork'])
      - name: changes-the-certificate
        expression: object.?data[?'tls.crt'] != oldObject.?data[?'tls.crt']
  {{- end }}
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
