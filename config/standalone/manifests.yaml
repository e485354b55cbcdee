# Generated from config/chart by "make generate". Do not edit.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: certfence
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: standalone
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: certfence
---
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: certfence
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: standalone
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: standalone
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, listenersets]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch]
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
    verbs: [get, list, watch, delete, patch]
  - apiGroups: [acme.cert-manager.io]
    resources: [challenges]
    verbs: [get, list, watch]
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
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [get, create, patch]
  # To inject the CA bundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [certfence]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: standalone
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: certfence
subjects:
  - kind: ServiceAccount
    namespace: certfence
    name: certfence
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: certfence
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: standalone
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
  # The Secret is created by server-side apply, so even create is limited by name.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [certfence-ca]
    verbs: [get, list, watch, create, patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: certfence
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: standalone
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: certfence
subjects:
  - kind: ServiceAccount
    namespace: certfence
    name: certfence
---
apiVersion: v1
kind: Service
metadata:
  namespace: certfence
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: standalone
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
  namespace: certfence
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: standalone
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
        certfence.io/role: standalone
    spec:
      serviceAccountName: certfence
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
            - --role=standalone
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
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: standalone
webhooks:
  - name: mutate.certfence.io
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        namespace: certfence
        name: certfence
        path: /mutate
        port: 443
    rules:
      - apiGroups: [cert-manager.io]
        apiVersions: [v1]
        resources: [certificates]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [acme.cert-manager.io]
        apiVersions: [v1]
        resources: [orders, challenges]
        operations: [CREATE]
        scope: Namespaced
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
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: standalone
webhooks:
  - name: validate.certfence.io
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        namespace: certfence
        name: certfence
        path: /validate
        port: 443
    rules:
      - apiGroups: [cert-manager.io]
        apiVersions: [v1]
        resources: [certificates, certificaterequests]
        operations: [CREATE]
        scope: Namespaced
      - apiGroups: [acme.cert-manager.io]
        apiVersions: [v1]
        resources: [orders, challenges]
        operations: [CREATE]
        scope: Namespaced
    matchConditions:
      # Service meshes and CSI drivers make requests of their own, which must not wait for certfence.
      - name: request-of-a-certificate
        expression: >-
          request.resource.resource != 'certificaterequests'
          || object.metadata.?ownerReferences.orValue([]).exists(owner,
          owner.kind == 'Certificate' && owner.apiVersion.startsWith('cert-manager.io/'))
  # These reviews carry private keys, so the conditions let through only cert-manager's overwriting of a copy.
  - name: validate-secret.certfence.io
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        namespace: certfence
        name: certfence
        path: /validate
        port: 443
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
  # Only warns, so that a mistake in a policy shows when it is applied.
  - name: validate-policy.certfence.io
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: 1
    clientConfig:
      service:
        namespace: certfence
        name: certfence
        path: /validate-policy
        port: 443
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: "certfence"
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
