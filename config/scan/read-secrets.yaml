# Lets scan see the certificates that are really served. Kubernetes cannot grant tls.crt alone,
# so whoever holds the account's token can then get any Secret by name, private keys included.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: certfence-scan-secrets}
rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: certfence-scan-secrets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: certfence-scan-secrets}
subjects: [{kind: ServiceAccount, namespace: certfence, name: certfence-scan}]
