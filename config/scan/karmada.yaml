# Apply with role.yaml on Karmada's API server. It extends that role to the whole fleet.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: certfence-scan-karmada}
rules:
  - apiGroups: [cluster.karmada.io]
    resources: [clusters]
    verbs: [list]
  - apiGroups: [cluster.karmada.io]
    resources: [clusters/proxy]
    verbs: [get]
  - apiGroups: [policy.karmada.io]
    resources: [propagationpolicies, clusterpropagationpolicies, overridepolicies, clusteroverridepolicies]
    verbs: [list]
  # Not Works: they hold the Secrets that they deliver, private keys included.
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: certfence-scan-karmada}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: certfence-scan-karmada}
subjects: [{kind: ServiceAccount, namespace: certfence, name: certfence-scan}]
---
# The cluster proxy impersonates the account with its groups, and Karmada allows that only for subjects of a role
# that names clusters/proxy. These groups include other accounts, so their role has a verb that no request uses.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: certfence-scan-groups}
rules: [{apiGroups: [cluster.karmada.io], resources: [clusters/proxy], verbs: [none]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: certfence-scan-groups}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: certfence-scan-groups}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts"}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts:certfence"}
---
# Sends role.yaml's permissions to every member, and read-secrets.yaml's if that is applied.
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata: {name: certfence-scan}
spec:
  resourceSelectors:
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: certfence-scan}
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, name: certfence-scan}
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: certfence-scan-secrets}
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, name: certfence-scan-secrets}
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, namespace: certfence, name: certfence-scan}
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, namespace: certfence, name: certfence-scan}
  placement:
    clusterTolerations: [{operator: Exists}]
---
# The CronJob runs on another cluster, so no token is mounted for it. This one goes into its kubeconfig.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  namespace: certfence
  name: certfence-scan-token
  annotations: {kubernetes.io/service-account.name: certfence-scan}
