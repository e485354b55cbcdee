# Each PLANTED is a credential, and the test fills in each $KEY. None may reach a dump or any output.
apiVersion: v1
kind: Secret
metadata:
  namespace: shop
  name: shop-example-com
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"data": {"tls.key": "$KEY64"}}'
    kapp.k14s.io/original: '{"data": {"tls.key": "$KEY64"}}'
type: kubernetes.io/tls
data: {tls.key: $KEY64, tls.crt: $KEY64, ca.crt: $MISLABELLED64, tls-combined.pem: $KEY64, keystore.p12: $PLAIN64}
---
apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: vault}
data: {tls.crt: $PLAIN64, tls.key: "PLANTED, and no base64"}
stringData: {ca.crt: "$KEY", password: PLANTED}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: cert-manager, name: cert-manager}
data: {config.yaml: "kind: ControllerConfiguration", credentials: PLANTED}
binaryData: {key: $KEY64}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: shop, name: settings}
data: {password: PLANTED}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: cert-manager
  name: cert-manager
  creationTimestamp: "2020-01-01T00:00:00Z"
  annotations: {kubernetes.io/change-cause: kubectl set env TOKEN PLANTED}
spec:
  template:
    metadata: {labels: {app: cert-manager}, annotations: {vault.hashicorp.com/token: PLANTED}}
    spec:
      initContainers: [{name: login, args: [PLANTED]}]
      containers:
      - name: controller
        image: quay.io/jetstack/cert-manager-controller:v1.20.2
        args: [--max-concurrent-challenges=10, --api=PLANTED, --password, PLANTED]
        env: [{name: AWS_SECRET_ACCESS_KEY, value: PLANTED}]
        livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: Authorization, value: PLANTED}]}}
      - {name: sidecar, command: [sh, -c, login PLANTED]}
---
apiVersion: v1
kind: Pod
metadata: {namespace: cert-manager, name: cert-manager-1, labels: {app: cert-manager}}
spec:
  initContainers: [{name: login, args: [PLANTED]}]
  containers:
  - name: controller
    image: quay.io/jetstack/cert-manager-controller:v1.20.2
    args: [--max-concurrent-challenges=10, --api=PLANTED, --password, PLANTED]
    env: [{name: AWS_SECRET_ACCESS_KEY, value: PLANTED}]
    livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: Authorization, value: PLANTED}]}}
  - {name: sidecar, command: [sh, -c, login PLANTED]}
status:
  containerStatuses:
  - name: controller
    lastState: {terminated: {exitCode: 2, message: "panic: https://user:PLANTED@proxy.example.com: $KEY"}}
---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: acme
  annotations: {kubectl.kubernetes.io/last-applied-configuration: PLANTED}
spec:
  acme:
    server: https://user:PLANTED@ca.example.com/directory?key=PLANTED
    caBundle: $KEY64
    externalAccountBinding: {keyID: PLANTED, keySecretRef: {name: eab}}
    privateKeySecretRef: {name: account}
    solvers:
    - selector: {dnsNames: [dns.example.com]}
      dns01: {webhook: {groupName: example.com, solverName: dns, config: {apiKey: PLANTED}}}
    - selector: {dnsZones: [example.org]}
      dns01: {route53: {accessKeyID: PLANTED}}
    - http01:
        ingress:
          podTemplate: {metadata: {annotations: {example.com/note: PLANTED}}}
          ingressTemplate: {metadata: {annotations: {nginx.ingress.kubernetes.io/auth-snippet: PLANTED}}}
status:
  acme: {lastPrivateKeyHash: PLANTED}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: shop, name: vault, creationTimestamp: "2020-01-01T00:00:00Z"}
spec:
  vault:
    server: https://user:PLANTED@vault.example.com
    path: pki/sign/web
    auth: {appRole: {path: approle, roleId: PLANTED, secretRef: {name: vault}}}
status:
  conditions:
  - type: Ready
    status: "False"
    reason: VaultError
    message: 'Get "https://user:PLANTED@vault.example.com/v1?token=PLANTED": Authorization: Bearer PLANTED-token'
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: vault, uid: c0, creationTimestamp: "2020-01-01T00:00:00Z"}
spec:
  secretName: vault
  dnsNames: [vault.example.com]
  issuerRef: {name: vault}
  secretTemplate: {annotations: {example.com/note: PLANTED}}
  keystores: {jks: {create: true, password: PLANTED}, pkcs12: {create: true, password: PLANTED}}
status:
  conditions: [{type: Ready, status: "False", reason: InvalidKeyPair, message: "cannot parse $KEY"}]
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: web, uid: c1, creationTimestamp: "2020-01-01T00:00:00Z"}
spec: {secretName: shop-example-com, dnsNames: [shop.example.com, dns.example.com], issuerRef: {kind: ClusterIssuer, name: acme}}
status:
  conditions: [{type: Ready, status: "False"}, {type: Issuing, status: "True"}]
---
apiVersion: cert-manager.io/v1
kind: CertificateRequest
metadata:
  namespace: shop
  name: web-1
  uid: r1
  annotations: {cert-manager.io/certificate-revision: "1"}
  ownerReferences: [{apiVersion: cert-manager.io/v1, kind: Certificate, name: web, uid: c1, controller: true}]
spec: {request: $KEY64, issuerRef: {kind: ClusterIssuer, name: acme}, extra: {token: [PLANTED]}}
---
apiVersion: acme.cert-manager.io/v1
kind: Order
metadata:
  namespace: shop
  name: web-1-1
  uid: o1
  ownerReferences: [{apiVersion: cert-manager.io/v1, kind: CertificateRequest, name: web-1, uid: r1, controller: true}]
spec: {request: $KEY64, dnsNames: [shop.example.com, dns.example.com], issuerRef: {kind: ClusterIssuer, name: acme}}
status:
  state: pending
  url: https://user:PLANTED@ca.example.com/order/1
  authorizations: [{url: "https://ca.example.com/authz/1", challenges: [{type: tls-alpn-01, url: "https://ca.example.com/1", token: PLANTED-unused}]}]
---
apiVersion: acme.cert-manager.io/v1
kind: Challenge
metadata:
  namespace: shop
  name: web-1-1-http
  uid: h1
  creationTimestamp: "2020-01-01T00:00:00Z"
  ownerReferences: [{apiVersion: acme.cert-manager.io/v1, kind: Order, name: web-1-1, uid: o1, controller: true}]
spec:
  type: HTTP-01
  dnsName: shop.example.com
  token: PLANTED-http01-token
  key: PLANTED-http01-token.PLANTED-thumbprint
  issuerRef: {kind: ClusterIssuer, name: acme}
  solver: {http01: {ingress: {}}}
status:
  state: pending
  processing: true
  presented: true
  reason: >-
    Waiting for HTTP-01 challenge propagation: failed to perform self check GET request
    'http://shop.example.com/.well-known/acme-challenge/PLANTED-http01-token': proxyconnect
    http://user:PLANTED@proxy.example.com: connection refused
---
apiVersion: acme.cert-manager.io/v1
kind: Challenge
metadata:
  namespace: shop
  name: web-1-1-dns
  creationTimestamp: "2020-01-01T00:00:00Z"
  ownerReferences: [{apiVersion: acme.cert-manager.io/v1, kind: Order, name: web-1-1, uid: o1, controller: true}]
spec:
  type: DNS-01
  dnsName: dns.example.com
  token: PLANTED-dns01-token
  key: PLANTED-dns01-key
  issuerRef: {kind: ClusterIssuer, name: acme}
  solver: {dns01: {webhook: {groupName: example.com, solverName: dns, config: {apiKey: PLANTED}}}}
status:
  state: pending
  processing: true
  reason: 'Post "https://api.example.com/records?api_key=PLANTED": 403'
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: cm-acme-http-solver-1
  labels: {acme.cert-manager.io/http01-solver: "true"}
  annotations: {nginx.ingress.kubernetes.io/configuration-snippet: proxy_set_header X-Key PLANTED}
  ownerReferences: [{apiVersion: acme.cert-manager.io/v1, kind: Challenge, name: web-1-1-http, uid: h1, controller: true}]
spec:
  rules:
  - host: shop.example.com
    http: {paths: [{path: /.well-known/acme-challenge/PLANTED-http01-token, pathType: Exact, backend: {}}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {namespace: shop, name: web, annotations: {example.com/note: PLANTED}}
spec:
  gatewayClassName: edge
  infrastructure: {annotations: {example.com/note: PLANTED}}
  listeners:
  - name: https
    port: 443
    protocol: HTTPS
    hostname: shop.example.com
    tls: {certificateRefs: [{name: shop-example-com}], options: {example.com/passphrase: PLANTED}}
