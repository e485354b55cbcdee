# member, standalone or control-plane.
role: standalone

# A Karmada API server runs no pods, so the control-plane role is installed twice.
controlPlane:
  # host: the pods, on the cluster that hosts Karmada.
  # karmada: the registrations and permissions, on Karmada's API server.
  part: ""
  # host: certfence's namespace on Karmada's API server.
  namespace: certfence
  # host: the Secret whose "kubeconfig" key reaches Karmada's API server.
  kubeconfigSecret: certfence-kubeconfig
  # karmada: where Karmada's API server reaches the pods.
  url: https://certfence.certfence-control-plane.svc

image:
  repository: certfence
  # Defaults to the chart's appVersion.
  tag: ""
  # Takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# If not empty, becomes the policy ConfigMap 50-chart, which overrides 00-fleet
# and yields to 99-local.
policy: {}

# How long the API server waits before it admits without certfence. Keep it
# above the policy's preflight.budget.
timeoutSeconds: 5

# cert-manager's --max-concurrent-challenges. With 0, certfence reads that flag from
# cert-manager's Deployment. Where it cannot, as on the control plane, it assumes 60.
challengeSlots: 0

# Keeps cert-manager from overwriting a Secret that Karmada or another copier
# delivers. Those writes then reach certfence with their private keys, in audit
# mode too. false removes that webhook. The control plane never has it.
guardSecrets: true

rbac:
  # Lets certfence alert on the certificates that listeners serve, such as a member's stale copy, and see
  # that a Secret is a copy before a certificate is ordered for it. This allows reading every Secret.
  readSecrets: false
  # Lets certfence list Pods, Deployments and HTTPRoutes, to name a solver or a cert-manager that does not run.
  readWorkloads: true
  # Lets certfence wake cert-manager's shim at once when a rejection ends.
  patchGateways: false
  # The same for the ingress shim, if the policy's topology.shims names it.
  patchIngresses: false

tls:
  # The lifetime of each CA that certfence makes for itself.
  caLifetime: 8760h
  # A kubernetes.io/tls Secret to serve instead. certfence then keeps no CA and
  # may not touch its registrations: set caBundle or registrationAnnotations.
  secretName: ""
  # The PEM certificates that signed secretName.
  caBundle: ""
  # For an injector of your own.
  registrationAnnotations: {}
  # A ConfigMap with a "ca.crt" key. Callers must present a certificate that it signed.
  clientCAConfigMap: ""

monitoring:
  # A PodMonitor and a PrometheusRule, for the Prometheus Operator.
  podMonitor: false
  rules: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # Added to all three.
  labels: {}

# The API server must reach the webhook's port. Private GKE clusters admit 10250
# with no firewall rule, but with hostNetwork that one is the kubelet's.
ports:
  webhook: 9443
  metrics: 8080
  health: 8081
# For an API server that cannot reach pod addresses, as on EKS with an overlay
# network. The namespace must then allow the privileged Pod Security profile.
hostNetwork: false

replicas: 2
# The Go runtime is told of the memory limit. See "Sizing" in docs/install.md.
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi
extraArgs: []
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
