{{- if include "certfence.isGuarded" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "certfence.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "certfence.clusterMetadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, listenersets]
    verbs: [get, list, watch{{ if .Values.rbac.patchGateways }}, patch{{ end }}]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch{{ if .Values.rbac.patchIngresses }}, patch{{ end }}]
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses]
    verbs: [get, list, watch]
  - apiGroups: [cert-manager.io]
    resources: [issuers, clusterissuers]
    verbs: [get, list, watch]
  # Patches write verdicts and problems, and wake what is no longer held.
  - apiGroups: [cert-manager.io]
    resources: [certificates, certificaterequests]
    verbs: [get, list, watch, patch]
  # Deleting a stuck Order frees its challenge slots.
  - apiGroups: [acme.cert-manager.io]
    resources: [orders]
    verbs: [get, list, watch, delete{{ if include "certfence.checksTopology" . }}, patch{{ end }}]
  - apiGroups: [acme.cert-manager.io]
    resources: [challenges]
    verbs: [get, list, watch]
  {{- if and (include "certfence.checksTopology" .) (ne (toString .Values.rbac.readWorkloads) "false") }}
  # To tell why a Challenge is stuck. Only solvers, cert-manager and edge controllers are selected.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [list, watch]
  {{- end }}
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [get, create, patch]
  {{- if .Values.rbac.readSecrets }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  {{- end }}
  {{- if not .Values.tls.secretName }}
  # To inject the CA bundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [certfence]
    verbs: [get, list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "certfence.clusterMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: certfence
subjects:
  - kind: ServiceAccount
    namespace: {{ .Release.Namespace }}
    name: certfence
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "certfence.metadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  # These two are created by server-side apply, so even create is limited by name.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [certfence-status, certfence-last-good-policy]
    verbs: [create, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [certfence]
    verbs: [get, update]
  # The canary is a dry run, which needs the same permission as a real request.
  - apiGroups: [cert-manager.io]
    resources: [certificates]
    verbs: [create]
  {{- if not .Values.tls.secretName }}
  # The Secret is created by server-side apply, so even create is limited by name.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [certfence-ca]
    verbs: [get, list, watch, create, patch, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "certfence.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: certfence
subjects:
  - kind: ServiceAccount
    namespace: {{ .Release.Namespace }}
    name: certfence
{{- end }}
