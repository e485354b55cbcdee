{{- if .Values.policy }}
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: {{ .Release.Namespace }}
  name: 50-chart
  labels:
    {{- include "certfence.labels" . | nindent 4 }}
    certfence.io/policy: "true"
data:
  policy.yaml: |
    {{- set (deepCopy .Values.policy) "version" 1 | toYaml | nindent 4 }}
{{- end }}
