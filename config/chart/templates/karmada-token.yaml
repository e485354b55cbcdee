{{- if eq .Values.controlPlane.part "karmada" }}
# The pods run on another cluster, so no token is mounted for them. This one
# goes into their kubeconfig.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  namespace: {{ .Release.Namespace }}
  name: certfence-token
  labels:
    {{- include "certfence.labels" . | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: certfence
{{- end }}
