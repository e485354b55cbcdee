# Generated from config/chart by "make generate". Do not edit.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: certfence
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: control-plane
    resourcetemplate.karmada.io/claimed-by: certfence
---
# The pods run on another cluster, so no token is mounted for them. This one
# goes into their kubeconfig.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  namespace: certfence
  name: certfence-token
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: control-plane
    resourcetemplate.karmada.io/claimed-by: certfence
  annotations:
    kubernetes.io/service-account.name: certfence
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: control-plane
    resourcetemplate.karmada.io/claimed-by: certfence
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
    verbs: [get, list, watch, delete]
  - apiGroups: [acme.cert-manager.io]
    resources: [challenges]
    verbs: [get, list, watch]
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
    certfence.io/role: control-plane
    resourcetemplate.karmada.io/claimed-by: certfence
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
    certfence.io/role: control-plane
    resourcetemplate.karmada.io/claimed-by: certfence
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
    certfence.io/role: control-plane
    resourcetemplate.karmada.io/claimed-by: certfence
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: certfence
subjects:
  - kind: ServiceAccount
    namespace: certfence
    name: certfence
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: control-plane
    resourcetemplate.karmada.io/claimed-by: certfence
webhooks:
  - name: mutate.certfence.io
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      url: https://certfence.certfence-control-plane.svc/mutate
    rules:
      - apiGroups: [cert-manager.io]
        apiVersions: [v1]
        resources: [certificates]
        operations: [CREATE, UPDATE]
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
    certfence.io/role: control-plane
    resourcetemplate.karmada.io/claimed-by: certfence
webhooks:
  - name: validate.certfence.io
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      url: https://certfence.certfence-control-plane.svc/validate
    rules:
      - apiGroups: [cert-manager.io]
        apiVersions: [v1]
        resources: [certificates]
        operations: [CREATE]
        scope: Namespaced
      - apiGroups: [acme.cert-manager.io]
        apiVersions: [v1]
        resources: [orders]
        operations: [CREATE]
        scope: Namespaced
  # Only warns, so that a mistake in a policy shows when it is applied.
  - name: validate-policy.certfence.io
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: 1
    clientConfig:
      url: https://certfence.certfence-control-plane.svc/validate-policy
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
---
# To Karmada's API server, a registration stored for propagation is one of its own.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: control-plane
    resourcetemplate.karmada.io/claimed-by: certfence
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - key: certfence.io/role
          operator: In
          values: [member, standalone]
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: ["*"]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        operations: [CREATE, UPDATE]
  validations:
    # The selector also matches the old object, whose replacement must pass.
    - expression: object.metadata.?labels[?'certfence.io/role'].orValue('') == 'control-plane'
      reason: Forbidden
      message: >-
        a member's certfence registration would be live on the Karmada control plane;
        install it on each member directly
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: certfence
  labels:
    app.kubernetes.io/name: certfence
    certfence.io/role: control-plane
    resourcetemplate.karmada.io/claimed-by: certfence
spec:
  policyName: certfence
  validationActions: [Deny]
