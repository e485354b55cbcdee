{{/*
Names are fixed, not derived from the release: an API server has one certfence.
*/}}

{{/* Not empty if this release runs the pods. */}}
{{- define "certfence.runsPods" -}}
{{- if ne .Values.controlPlane.part "karmada" }}true{{ end -}}
{{- end }}

{{/* Not empty if this release goes to the API server that certfence guards. */}}
{{- define "certfence.isGuarded" -}}
{{- if ne .Values.controlPlane.part "host" }}true{{ end -}}
{{- end }}

{{/* Not empty if the role checks topology, and so acts on requests, Challenges and Secrets. */}}
{{- define "certfence.checksTopology" -}}
{{- if ne .Values.role "control-plane" }}true{{ end -}}
{{- end }}

{{- define "certfence.selector" -}}
app.kubernetes.io/name: certfence
{{- end }}

{{/* Karmada lets no propagation policy select an object that is claimed already. */}}
{{- define "certfence.labels" -}}
{{ include "certfence.selector" . }}
certfence.io/role: {{ .Values.role }}
{{- if eq .Values.controlPlane.part "karmada" }}
resourcetemplate.karmada.io/claimed-by: certfence
{{- end }}
{{- end }}

{{- define "certfence.clusterMetadata" -}}
name: certfence
labels:
  {{- include "certfence.labels" . | nindent 2 }}
{{- end }}

{{- define "certfence.metadata" -}}
namespace: {{ .Release.Namespace }}
{{ include "certfence.clusterMetadata" . }}
{{- end }}

{{- define "certfence.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* The pod's ports. "helm upgrade --reuse-values" leaves out the defaults that an earlier chart lacked. */}}
{{- define "certfence.ports" -}}
{{- merge (dict) (.Values.ports | default dict) (dict "webhook" 9443 "metrics" 8080 "health" 8081) | toYaml }}
{{- end }}

{{/* What the webhooks share. Takes a list of the root context, a path, a timeout in seconds and, if it is not the path, a name. */}}
{{- define "certfence.webhook" -}}
{{- $path := index . 1 }}
{{- $timeout := index . 2 }}
{{- $name := ternary (last .) $path (eq (len .) 4) }}
{{- with first . -}}
name: {{ $name }}.certfence.io
admissionReviewVersions: [v1]
failurePolicy: Ignore
sideEffects: NoneOnDryRun
timeoutSeconds: {{ $timeout }}
clientConfig:
  {{- if eq .Values.role "control-plane" }}
  url: {{ .Values.controlPlane.url }}/{{ $path }}
  {{- else }}
  service:
    namespace: {{ .Release.Namespace }}
    name: certfence
    path: /{{ $path }}
    port: 443
  {{- end }}
  {{- with .Values.tls.caBundle }}
  caBundle: {{ b64enc . }}
  {{- end }}
{{- end }}
{{- end }}
