# What "certfence scan", list, explain and dump read on any cluster. It includes no Secret.
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: certfence, name: certfence-scan}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: certfence-scan}
rules:
  - apiGroups: [cert-manager.io]
    resources: [certificates, certificaterequests, issuers, clusterissuers]
    verbs: [list]
  - apiGroups: [acme.cert-manager.io]
    resources: [orders, challenges]
    verbs: [list]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, listenersets, httproutes]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, ingressclasses]
    verbs: [list]
  - apiGroups: [""]
    resources: [namespaces, pods]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  # cert-manager's configuration file, under the name that its chart gives it.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cert-manager]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: certfence-scan}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: certfence-scan}
subjects: [{kind: ServiceAccount, namespace: certfence, name: certfence-scan}]
---
# certfence's policy.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: certfence, name: certfence-scan}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: certfence, name: certfence-scan}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: certfence-scan}
subjects: [{kind: ServiceAccount, namespace: certfence, name: certfence-scan}]
