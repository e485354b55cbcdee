{{- if include "certfence.runsPods" . }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "certfence.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "certfence.selector" . | nindent 6 }}
{{- end }}
