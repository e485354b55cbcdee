# Generated from config/chart by "make generate". Do not edit.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: certfence-control-plane
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: control-plane
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: certfence
---
apiVersion: v1
kind: Service
metadata:
  namespace: certfence-control-plane
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: control-plane
spec:
  selector:
    app.kubernetes.io/name: certfence
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: certfence-control-plane
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: control-plane
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: certfence
  template:
    metadata:
      labels:
        app.kubernetes.io/name: certfence
        certfence.io/role: control-plane
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: certfence
          image: "certfence:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --role=control-plane
            - --kubeconfig=/etc/certfence/karmada/kubeconfig
            - --namespace=certfence
            - --webhook-bind-address=:9443
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --leader-elect
            - --shutdown-delay=5s
            - --ca-lifetime=8760h
          env:
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
                  divisor: "1"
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
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            # The kubelet takes only the user from the image, which would leave group 0.
            runAsGroup: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: karmada
              mountPath: /etc/certfence/karmada
              readOnly: true
      volumes:
        - name: karmada
          secret:
            secretName: certfence-kubeconfig
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: certfence
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: certfence
