{{- if include "certfence.runsPods" . }}
{{- $onHost := eq .Values.controlPlane.part "host" }}
{{- $tls := .Values.tls }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "certfence.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "certfence.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "certfence.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- if $onHost }}
      automountServiceAccountToken: false
      {{- else }}
      serviceAccountName: certfence
      {{- end }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: certfence
          image: {{ include "certfence.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --role={{ .Values.role }}
            {{- if $onHost }}
            - --kubeconfig=/etc/certfence/karmada/kubeconfig
            - --namespace={{ .Values.controlPlane.namespace }}
            {{- else }}
            - --namespace={{ .Release.Namespace }}
            {{- end }}
            - --leader-elect
            - --shutdown-delay=5s
            - --challenge-slots={{ .Values.challengeSlots }}
            {{- if $tls.secretName }}
            - --cert-dir=/etc/certfence/tls
            {{- else }}
            - --ca-lifetime={{ $tls.caLifetime }}
            {{- end }}
            {{- if $tls.clientCAConfigMap }}
            - --client-ca-file=/etc/certfence/client-ca/ca.crt
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: webhook
              containerPort: 9443
            - name: metrics
              containerPort: 8080
            - name: health
              containerPort: 8081
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 10
            timeoutSeconds: 3
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      {{- if or $onHost $tls.secretName $tls.clientCAConfigMap }}
          volumeMounts:
            {{- range $name, $wanted := dict "karmada" $onHost "tls" $tls.secretName "client-ca" $tls.clientCAConfigMap }}
            {{- if $wanted }}
            - name: {{ $name }}
              mountPath: /etc/certfence/{{ $name }}
              readOnly: true
            {{- end }}
            {{- end }}
      volumes:
        {{- if $onHost }}
        - name: karmada
          secret:
            secretName: {{ .Values.controlPlane.kubeconfigSecret }}
        {{- end }}
        {{- with $tls.secretName }}
        - name: tls
          secret:
            secretName: {{ . }}
        {{- end }}
        {{- with $tls.clientCAConfigMap }}
        - name: client-ca
          configMap:
            name: {{ . }}
        {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "certfence.selector" $ | nindent 14 }}
        {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $field, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
