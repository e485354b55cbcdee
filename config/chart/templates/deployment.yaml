{{- if include "certfence.runsPods" . }}
{{- $onHost := eq .Values.controlPlane.part "host" }}
{{- $tls := .Values.tls }}
{{- $ports := include "certfence.ports" . | fromYaml }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "certfence.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      {{- if .Values.hostNetwork }}
      # A new pod cannot start on a node until the old one has freed its ports.
      maxSurge: 0
      maxUnavailable: 1
      {{- else }}
      maxSurge: 1
      maxUnavailable: 0
      {{- end }}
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
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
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
            - --webhook-bind-address=:{{ $ports.webhook }}
            - --metrics-bind-address=:{{ $ports.metrics }}
            - --health-probe-bind-address=:{{ $ports.health }}
            - --leader-elect
            - --shutdown-delay=5s
            {{- with .Values.challengeSlots }}
            - --challenge-slots={{ . }}
            {{- end }}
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
          {{- if ((.Values.resources).limits).memory }}
          env:
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
                  divisor: "1"
          {{- end }}
          ports:
            - name: webhook
              containerPort: {{ $ports.webhook }}
            - name: metrics
              containerPort: {{ $ports.metrics }}
            - name: health
              containerPort: {{ $ports.health }}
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
            # The kubelet takes only the user from the image, which would leave group 0.
            runAsGroup: 65532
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
