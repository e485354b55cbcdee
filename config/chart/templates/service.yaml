{{- if include "certfence.runsPods" . }}
apiVersion: v1
kind: Service
metadata:
  {{- include "certfence.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "certfence.selector" . | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
{{- end }}
