---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
  creationTimestamp: "2026-12-31T01:02:32Z"
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 60323444-c6d8-4c99-8f98-4b97cc53ec6a
  managedFields:
  - apiVersion: cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-gateway-shim
    operation: Update
    time: "2026-12-31T01:02:33Z"
  name: blog-example-com
  namespace: blog
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Gateway
    name: web
    uid: bf7a0880-8e99-4517-b8df-8a11257e05c2
  uid: 218e4596-262e-4100-a352-c77286abec0b
spec:
  dnsNames:
  - blog.example.com
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  secretName: blog-example-com
  usages:
  - digital signature
  - key encipherment
status:
  conditions:
  - lastTransitionTime: "2026-12-31T01:02:47Z"
    message: Certificate is up to date and has not expired
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  notAfter: "2027-03-31T01:02:44Z"
  notBefore: "2026-12-31T01:02:45Z"
  renewalTime: "2027-03-01T01:02:44Z"
  revision: 1
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
  creationTimestamp: "2026-12-31T01:02:37Z"
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
  managedFields:
  - apiVersion: cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-gateway-shim
    operation: Update
    time: "2026-12-31T01:02:38Z"
  name: moved-example-com
  namespace: shop
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Gateway
    name: web
    uid: fdd3b456-411f-43ae-a059-f906ab2f68fd
  uid: cdb5ca25-b99a-4799-9a25-19fbfb37b2e1
spec:
  dnsNames:
  - moved.example.com
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  secretName: moved-example-com
  usages:
  - digital signature
  - key encipherment
status:
  conditions:
  - lastTransitionTime: "2026-12-31T01:02:37Z"
    message: Issuing certificate as Secret does not exist
    observedGeneration: 1
    reason: DoesNotExist
    status: "True"
    type: Issuing
  - lastTransitionTime: "2026-12-31T01:02:37Z"
    message: Issuing certificate as Secret does not exist
    observedGeneration: 1
    reason: DoesNotExist
    status: "False"
    type: Ready
  nextPrivateKeySecretName: moved-example-com-2rs8t
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
  creationTimestamp: "2026-12-31T01:02:37Z"
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
  managedFields:
  - apiVersion: cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-gateway-shim
    operation: Update
    time: "2026-12-31T01:02:38Z"
  name: shop-example-com
  namespace: shop
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Gateway
    name: web
    uid: fdd3b456-411f-43ae-a059-f906ab2f68fd
  uid: c51cbdff-ee77-43fe-bed2-9035cd314281
spec:
  dnsNames:
  - shop.example.com
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  secretName: shop-example-com
  usages:
  - digital signature
  - key encipherment
status:
  conditions:
  - lastTransitionTime: "2026-12-31T01:02:55Z"
    message: Certificate is up to date and has not expired
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  notAfter: "2027-03-31T01:02:53Z"
  notBefore: "2026-12-31T01:02:54Z"
  renewalTime: "2027-03-01T01:02:53Z"
  revision: 1
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
  creationTimestamp: "2026-12-31T01:02:37Z"
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
  managedFields:
  - apiVersion: cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-gateway-shim
    operation: Update
    time: "2026-12-31T01:02:39Z"
  name: typo-example-com
  namespace: shop
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Gateway
    name: web
    uid: fdd3b456-411f-43ae-a059-f906ab2f68fd
  uid: 33fedf0f-eae3-47d5-82ad-735a3ccc3042
spec:
  dnsNames:
  - typo.example.com
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  secretName: typo-example-com
  usages:
  - digital signature
  - key encipherment
status:
  conditions:
  - lastTransitionTime: "2026-12-31T01:02:38Z"
    message: Issuing certificate as Secret does not exist
    observedGeneration: 1
    reason: DoesNotExist
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T01:02:38Z"
    message: Issuing certificate as Secret does not exist
    observedGeneration: 1
    reason: DoesNotExist
    status: "True"
    type: Issuing
  nextPrivateKeySecretName: typo-example-com-8xhck
---
apiVersion: cert-manager.io/v1
kind: CertificateRequest
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
    cert-manager.io/certificate-name: blog-example-com
    cert-manager.io/certificate-revision: "1"
    cert-manager.io/private-key-secret-name: blog-example-com-c7mln
  creationTimestamp: "2026-12-31T01:02:34Z"
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 60323444-c6d8-4c99-8f98-4b97cc53ec6a
  name: blog-example-com-1
  namespace: blog
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Certificate
    name: blog-example-com
    uid: 218e4596-262e-4100-a352-c77286abec0b
  uid: f3bad96b-5fd2-4f02-9837-281207b1e705
spec:
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  request: null
  usages:
  - digital signature
  - key encipherment
status:
  conditions:
  - lastTransitionTime: "2026-12-31T01:02:34Z"
    message: Certificate request has been approved by cert-manager.io
    reason: cert-manager.io
    status: "True"
    type: Approved
  - lastTransitionTime: "2026-12-31T01:02:46Z"
    message: Certificate fetched from issuer successfully
    reason: Issued
    status: "True"
    type: Ready
---
apiVersion: cert-manager.io/v1
kind: CertificateRequest
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
    cert-manager.io/certificate-name: moved-example-com
    cert-manager.io/certificate-revision: "1"
    cert-manager.io/private-key-secret-name: moved-example-com-2rs8t
  creationTimestamp: "2026-12-31T01:02:39Z"
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
  name: moved-example-com-1
  namespace: shop
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Certificate
    name: moved-example-com
    uid: cdb5ca25-b99a-4799-9a25-19fbfb37b2e1
  uid: 2b57b0fa-0303-4d26-aef7-1ed841a117a5
spec:
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  request: null
  usages:
  - digital signature
  - key encipherment
status:
  conditions:
  - lastTransitionTime: "2026-12-31T01:02:40Z"
    message: Certificate request has been approved by cert-manager.io
    reason: cert-manager.io
    status: "True"
    type: Approved
  - lastTransitionTime: "2026-12-31T01:02:40Z"
    message: 'Waiting on certificate issuance from order shop/moved-example-com-1-4231896213:
      "pending"'
    reason: Pending
    status: "False"
    type: Ready
---
apiVersion: cert-manager.io/v1
kind: CertificateRequest
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
    cert-manager.io/certificate-name: shop-example-com
    cert-manager.io/certificate-revision: "1"
    cert-manager.io/private-key-secret-name: shop-example-com-nmsgs
  creationTimestamp: "2026-12-31T01:02:40Z"
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
  name: shop-example-com-1
  namespace: shop
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Certificate
    name: shop-example-com
    uid: c51cbdff-ee77-43fe-bed2-9035cd314281
  uid: 2f4207de-e55f-4782-9731-08133dd22962
spec:
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  request: null
  usages:
  - digital signature
  - key encipherment
status:
  conditions:
  - lastTransitionTime: "2026-12-31T01:02:40Z"
    message: Certificate request has been approved by cert-manager.io
    reason: cert-manager.io
    status: "True"
    type: Approved
  - lastTransitionTime: "2026-12-31T01:02:54Z"
    message: Certificate fetched from issuer successfully
    reason: Issued
    status: "True"
    type: Ready
---
apiVersion: cert-manager.io/v1
kind: CertificateRequest
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
    cert-manager.io/certificate-name: typo-example-com
    cert-manager.io/certificate-revision: "1"
    cert-manager.io/private-key-secret-name: typo-example-com-8xhck
  creationTimestamp: "2026-12-31T01:02:40Z"
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
  name: typo-example-com-1
  namespace: shop
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Certificate
    name: typo-example-com
    uid: 33fedf0f-eae3-47d5-82ad-735a3ccc3042
  uid: cc6df9c7-ab57-4a7f-8ce6-326bf51d9a17
spec:
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  request: null
  usages:
  - digital signature
  - key encipherment
status:
  conditions:
  - lastTransitionTime: "2026-12-31T01:02:41Z"
    message: Certificate request has been approved by cert-manager.io
    reason: cert-manager.io
    status: "True"
    type: Approved
  - lastTransitionTime: "2026-12-31T01:02:42Z"
    message: 'Waiting on certificate issuance from order shop/typo-example-com-1-2772488330:
      "pending"'
    reason: Pending
    status: "False"
    type: Ready
---
apiVersion: acme.cert-manager.io/v1
kind: Challenge
metadata:
  creationTimestamp: "2026-12-31T01:02:42Z"
  finalizers:
  - acme.cert-manager.io/finalizer
  generation: 1
  managedFields:
  - apiVersion: acme.cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-challenges
    operation: Apply
    time: "2026-12-31T01:02:44Z"
  - apiVersion: acme.cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-orders
    operation: Update
    time: "2026-12-31T01:02:42Z"
  - apiVersion: acme.cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-challenges
    operation: Update
    subresource: status
    time: "2026-12-31T01:02:46Z"
  name: moved-example-com-1-4231896213-3614076776
  namespace: shop
  ownerReferences:
  - apiVersion: acme.cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Order
    name: moved-example-com-1-4231896213
    uid: 1e089955-4a64-42ba-9264-99ee2381a582
  uid: 625db16b-4691-4d85-ad78-493fbb22f678
spec:
  authorizationURL: https://127.0.0.1:38593/authZ/7YM0jOMs1Ww40AHgV76s99UwZCkB4sc0tpIRATlKRSk
  dnsName: moved.example.com
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  key: redacted-34398aa82c53
  solver:
    http01:
      gatewayHTTPRoute:
        parentRefs:
        - group: gateway.networking.k8s.io
          kind: Gateway
          name: public
          namespace: edge
        - group: gateway.networking.k8s.io
          kind: Gateway
          name: web
          namespace: shop
  token: redacted-dde8dfd9d905
  type: HTTP-01
  url: https://127.0.0.1:38593/chalZ/CkQI0Iwl4iIbcuKuLuVEnOOf4ZPDZd09kXirEzXDLRE
  wildcard: false
status:
  presented: true
  presentedAt: "2026-12-31T01:02:46Z"
  processing: true
  reason: 'Waiting for HTTP-01 challenge propagation: wrong status code ''404'', expected
    ''200'''
  state: pending
---
apiVersion: acme.cert-manager.io/v1
kind: Challenge
metadata:
  creationTimestamp: "2026-12-31T01:02:43Z"
  finalizers:
  - acme.cert-manager.io/finalizer
  generation: 1
  managedFields:
  - apiVersion: acme.cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-challenges
    operation: Apply
    time: "2026-12-31T01:02:45Z"
  - apiVersion: acme.cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-orders
    operation: Update
    time: "2026-12-31T01:02:43Z"
  - apiVersion: acme.cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-challenges
    operation: Update
    subresource: status
    time: "2026-12-31T01:02:46Z"
  name: typo-example-com-1-2772488330-2763782633
  namespace: shop
  ownerReferences:
  - apiVersion: acme.cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Order
    name: typo-example-com-1-2772488330
    uid: 66cde63c-d0e8-4d18-8230-dd2cd81bdfa2
  uid: 205d065f-6100-45b1-a901-b2ce03a02165
spec:
  authorizationURL: https://127.0.0.1:38593/authZ/A4P38mKU0IkPMPiLm046uiPVS85FETC4G4pQpgeRDYw
  dnsName: typo.example.com
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  key: redacted-87d1c91e7626
  solver:
    http01:
      gatewayHTTPRoute:
        parentRefs:
        - group: gateway.networking.k8s.io
          kind: Gateway
          name: public
          namespace: edge
        - group: gateway.networking.k8s.io
          kind: Gateway
          name: web
          namespace: shop
  token: redacted-b77c3278ba7d
  type: HTTP-01
  url: https://127.0.0.1:38593/chalZ/BfBMlTyqLwUkO_Fe9AX0cOhW9UCoXjMukvWCtKRsfhY
  wildcard: false
status:
  presented: true
  presentedAt: "2026-12-31T01:02:46Z"
  processing: true
  reason: 'Waiting for HTTP-01 challenge propagation: failed to perform self check
    GET request ''http://typo.example.com/.well-known/acme-challenge/TOKEN'': Get
    "https://typo.example.com/.well-known/acme-challenge/TOKEN": dial tcp: lookup
    typo.example.com on 10.255.255.53:53: no such host'
  state: pending
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  creationTimestamp: "2026-12-31T01:02:28Z"
  finalizers:
  - karmada.io/cluster-controller
  generation: 3
  name: member1
  uid: cb8da9dd-5e23-476d-8fdc-c4e30f5d5510
spec:
  apiEndpoint: https://127.0.0.1:29055
  impersonatorSecretRef:
    name: member1-impersonator
    namespace: karmada-cluster
  secretRef:
    name: member1
    namespace: karmada-cluster
  syncMode: Push
status:
  conditions:
  - lastTransitionTime: "2026-12-31T01:02:29Z"
    message: collected complete APIEnablements from the cluster
    reason: Complete
    status: "True"
    type: CompleteAPIEnablements
  - lastTransitionTime: "2026-12-31T01:02:29Z"
    message: cluster is healthy and ready to accept workloads
    reason: ClusterReady
    status: "True"
    type: Ready
---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  annotations:
    clusterpropagationpolicy.karmada.io/name: clusterissuer-acme
  creationTimestamp: "2026-12-31T01:02:30Z"
  generation: 1
  labels:
    clusterpropagationpolicy.karmada.io/permanent-id: 294609d2-b95d-4cdf-99ad-c37afa30c1bd
  name: acme
  uid: 4c2352e8-07b0-4ca9-a1f6-eeb506fa6ae0
spec:
  acme:
    caBundle: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJuakNDQVVTZ0F3SUJBZ0lVYzNjeDI2MmZWSUFnbXJ2Z0RCQmZQcEhJNHNBd0NnWUlLb1pJemowRUF3SXcKRVRFUE1BMEdBMVVFQXhNR2NHVmlZbXhsTUI0WERUSTJNVEl6TVRBd01ERXpORm9YRFRJM01ERXpNREF4TURFegpORm93RVRFUE1BMEdBMVVFQXhNR2NHVmlZbXhsTUZrd0V3WUhLb1pJemowQ0FRWUlLb1pJemowREFRY0RRZ0FFCjVmM05reGJteEJqMXBnUjh2WDYxSHIyaWJQWTZDRkJKeU5JZzVlWGJaTzRqV0drS2dWYmxHdzVnZkxwb24wQS8KMndqN0xOQU5XbVZNNURRTjZXdk1kNk42TUhnd0RnWURWUjBQQVFIL0JBUURBZ0tFTUIwR0ExVWRKUVFXTUJRRwpDQ3NHQVFVRkJ3TUJCZ2dyQmdFRkJRY0RBakFQQmdOVkhSTUJBZjhFQlRBREFRSC9NQjBHQTFVZERnUVdCQlJ4ClFRY3ZIUWRubUZrN2hqdEhPeEgvcjhGL2FUQVhCZ05WSFJFRUVEQU9nZ1p3WldKaWJHV0hCSDhBQUFFd0NnWUkKS29aSXpqMEVBd0lEU0FBd1JRSWhBSzh1VG9NUzlRT0luSzZMbFFTZndRV0VPampkcXFrRStSbnJMa3N5WG55cApBaUE5RWRZbWMzcXM5emtSRHdxMmZIODlydm4xWUlDMnBEcGZ3MElJTHZTMGJnPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
    privateKeySecretRef:
      name: acme-account
    server: https://127.0.0.1:38593/dir
    solvers:
    - http01:
        gatewayHTTPRoute:
          parentRefs:
          - group: gateway.networking.k8s.io
            kind: Gateway
            name: public
            namespace: edge
status:
  acme:
    uri: https://127.0.0.1:38593/my-account/2747c8aca2dd35c3
  conditions:
  - lastTransitionTime: "2026-12-31T01:02:32Z"
    message: The ACME account was registered with the ACME server
    observedGeneration: 1
    reason: ACMEAccountRegistered
    status: "True"
    type: Ready
---
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata:
  creationTimestamp: "2026-12-31T01:02:30Z"
  finalizers:
  - karmada.io/cluster-propagation-policy-controller
  generation: 1
  labels:
    clusterpropagationpolicy.karmada.io/permanent-id: 294609d2-b95d-4cdf-99ad-c37afa30c1bd
  name: clusterissuer-acme
  uid: 88ceb2e8-4b88-4796-8a7c-25340eafdb03
spec:
  conflictResolution: Abort
  placement: {}
  preemption: Never
  priority: 0
  resourceSelectors:
  - apiVersion: cert-manager.io/v1
    kind: ClusterIssuer
    name: acme
  schedulerName: default-scheduler
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  annotations:
    cert-manager.io/cluster-issuer: acme
    propagationpolicy.karmada.io/name: gateway-web
    propagationpolicy.karmada.io/namespace: blog
  creationTimestamp: "2026-12-31T01:02:32Z"
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 60323444-c6d8-4c99-8f98-4b97cc53ec6a
  managedFields:
  - apiVersion: gateway.networking.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:cert-manager.io/cluster-issuer: {}
      f:spec:
        .: {}
        f:gatewayClassName: {}
        f:listeners:
          .: {}
          k:{"name":"blog-example-com"}:
            .: {}
            f:allowedRoutes:
              .: {}
              f:namespaces:
                .: {}
                f:from: {}
            f:hostname: {}
            f:name: {}
            f:port: {}
            f:protocol: {}
            f:tls:
              .: {}
              f:certificateRefs: {}
              f:mode: {}
    manager: demo
    operation: Update
    time: "2026-12-31T01:02:32Z"
  - apiVersion: gateway.networking.k8s.io/v1
    fieldsType: FieldsV1
    manager: karmada-controller-manager
    operation: Update
    time: "2026-12-31T01:02:33Z"
  name: web
  namespace: blog
  uid: bf7a0880-8e99-4517-b8df-8a11257e05c2
spec:
  gatewayClassName: lab
  listeners:
  - allowedRoutes:
      namespaces:
        from: Same
    hostname: blog.example.com
    name: blog-example-com
    port: 443
    protocol: HTTPS
    tls:
      certificateRefs:
      - group: ""
        kind: Secret
        name: blog-example-com
      mode: Terminate
status:
  conditions:
  - lastTransitionTime: "1970-01-01T00:00:00Z"
    message: ""
    reason: Accepted
    status: "True"
    type: Accepted
  - lastTransitionTime: "1970-01-01T00:00:00Z"
    message: ""
    reason: Programmed
    status: "True"
    type: Programmed
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  creationTimestamp: "2026-12-31T01:02:30Z"
  generation: 1
  managedFields:
  - apiVersion: gateway.networking.k8s.io/v1
    fieldsType: FieldsV1
    manager: demo
    operation: Update
    time: "2026-12-31T01:02:30Z"
  name: public
  namespace: edge
  uid: 6205180f-cc66-4a8e-b2d6-42088604f6a2
spec:
  gatewayClassName: lab
  listeners:
  - allowedRoutes:
      namespaces:
        from: All
    name: http
    port: 80
    protocol: HTTP
status:
  conditions:
  - lastTransitionTime: "1970-01-01T00:00:00Z"
    message: ""
    reason: Accepted
    status: "True"
    type: Accepted
  - lastTransitionTime: "1970-01-01T00:00:00Z"
    message: ""
    reason: Programmed
    status: "True"
    type: Programmed
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  annotations:
    cert-manager.io/cluster-issuer: acme
    propagationpolicy.karmada.io/name: web
    propagationpolicy.karmada.io/namespace: shop
  creationTimestamp: "2026-12-31T01:02:37Z"
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
  managedFields:
  - apiVersion: gateway.networking.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:cert-manager.io/cluster-issuer: {}
      f:spec:
        f:gatewayClassName: {}
        f:listeners:
          k:{"name":"moved"}:
            .: {}
            f:hostname: {}
            f:name: {}
            f:port: {}
            f:protocol: {}
            f:tls:
              f:certificateRefs: {}
          k:{"name":"shop"}:
            .: {}
            f:hostname: {}
            f:name: {}
            f:port: {}
            f:protocol: {}
            f:tls:
              f:certificateRefs: {}
          k:{"name":"typo"}:
            .: {}
            f:hostname: {}
            f:name: {}
            f:port: {}
            f:protocol: {}
            f:tls:
              f:certificateRefs: {}
    manager: lab
    operation: Apply
    time: "2026-12-31T01:02:37Z"
  - apiVersion: gateway.networking.k8s.io/v1
    fieldsType: FieldsV1
    manager: karmada-controller-manager
    operation: Update
    time: "2026-12-31T01:02:37Z"
  name: web
  namespace: shop
  uid: fdd3b456-411f-43ae-a059-f906ab2f68fd
spec:
  gatewayClassName: lab
  listeners:
  - allowedRoutes:
      namespaces:
        from: Same
    hostname: shop.example.com
    name: shop
    port: 443
    protocol: HTTPS
    tls:
      certificateRefs:
      - group: ""
        kind: Secret
        name: shop-example-com
      mode: Terminate
  - allowedRoutes:
      namespaces:
        from: Same
    hostname: moved.example.com
    name: moved
    port: 443
    protocol: HTTPS
    tls:
      certificateRefs:
      - group: ""
        kind: Secret
        name: moved-example-com
      mode: Terminate
  - allowedRoutes:
      namespaces:
        from: Same
    hostname: typo.example.com
    name: typo
    port: 443
    protocol: HTTPS
    tls:
      certificateRefs:
      - group: ""
        kind: Secret
        name: typo-example-com
      mode: Terminate
status:
  conditions:
  - lastTransitionTime: "1970-01-01T00:00:00Z"
    message: ""
    reason: Accepted
    status: "True"
    type: Accepted
  - lastTransitionTime: "1970-01-01T00:00:00Z"
    message: ""
    reason: Programmed
    status: "True"
    type: Programmed
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-31T01:02:32Z"
  labels:
    kubernetes.io/metadata.name: blog
  name: blog
  uid: 2cf250e2-134f-47a5-85d7-6a5104531782
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-31T01:02:21Z"
  labels:
    kubernetes.io/metadata.name: cert-manager
    namespace.karmada.io/skip-auto-propagation: "true"
  name: cert-manager
  uid: a56befaf-a01e-43c0-8090-23abb9953f34
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-31T01:01:45Z"
  labels:
    kubernetes.io/metadata.name: default
  name: default
  uid: c7336668-8826-49cd-abd0-5a6afa0ac8d9
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-31T01:02:30Z"
  labels:
    kubernetes.io/metadata.name: edge
  name: edge
  uid: 743b2c75-dbfa-4031-aa35-571612dc5882
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-31T01:01:54Z"
  labels:
    kubernetes.io/metadata.name: karmada-cluster
  name: karmada-cluster
  uid: a0f91d86-b1e4-4aef-90f0-172d820c6eee
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-31T01:02:28Z"
  labels:
    karmada.io/system: "true"
    kubernetes.io/metadata.name: karmada-es-member1
  name: karmada-es-member1
  uid: 2043a73b-ca45-484c-a94e-df5e215ac924
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-31T01:01:53Z"
  labels:
    kubernetes.io/metadata.name: karmada-system
    namespace.karmada.io/skip-auto-propagation: "true"
  name: karmada-system
  uid: 46185974-58eb-4edc-baf8-67fae27353dc
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-31T01:01:46Z"
  labels:
    kubernetes.io/metadata.name: kube-node-lease
  name: kube-node-lease
  uid: cead3ede-4407-4b0b-b8f5-01028c3b5737
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-31T01:01:45Z"
  labels:
    kubernetes.io/metadata.name: kube-public
  name: kube-public
  uid: 8456b470-c3b8-489f-95c0-b4994788ed8b
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-31T01:01:44Z"
  labels:
    kubernetes.io/metadata.name: kube-system
  name: kube-system
  uid: 352c30e3-019d-486a-b6c4-196465b1caa6
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-31T01:02:37Z"
  labels:
    kubernetes.io/metadata.name: shop
  name: shop
  uid: 0bab10eb-aa62-4aa8-8368-65c954f14a4c
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: acme.cert-manager.io/v1
kind: Order
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
    cert-manager.io/certificate-name: blog-example-com
    cert-manager.io/certificate-revision: "1"
    cert-manager.io/private-key-secret-name: blog-example-com-c7mln
  creationTimestamp: "2026-12-31T01:02:34Z"
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 60323444-c6d8-4c99-8f98-4b97cc53ec6a
  name: blog-example-com-1-2151597408
  namespace: blog
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: CertificateRequest
    name: blog-example-com-1
    uid: f3bad96b-5fd2-4f02-9837-281207b1e705
  uid: bd6b4c30-36ab-4e52-98d5-2fb84d625647
spec:
  dnsNames:
  - blog.example.com
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  request: null
status:
  authorizations:
  - identifier: blog.example.com
    initialState: pending
    url: https://127.0.0.1:38593/authZ/j3DumZaitVhkm7RvJ_yzW-c-LVMuqpSqnOe7yktLyhY
    wildcard: false
  finalizeURL: https://127.0.0.1:38593/finalize-order/odPguk1iUzBR9wzgiAcpfItWa-2ayLB7k_FilgL1C2w
  state: valid
  url: https://127.0.0.1:38593/my-order/odPguk1iUzBR9wzgiAcpfItWa-2ayLB7k_FilgL1C2w
---
apiVersion: acme.cert-manager.io/v1
kind: Order
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
    cert-manager.io/certificate-name: moved-example-com
    cert-manager.io/certificate-revision: "1"
    cert-manager.io/private-key-secret-name: moved-example-com-2rs8t
  creationTimestamp: "2026-12-31T01:02:40Z"
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
  name: moved-example-com-1-4231896213
  namespace: shop
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: CertificateRequest
    name: moved-example-com-1
    uid: 2b57b0fa-0303-4d26-aef7-1ed841a117a5
  uid: 1e089955-4a64-42ba-9264-99ee2381a582
spec:
  dnsNames:
  - moved.example.com
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  request: null
status:
  authorizations:
  - identifier: moved.example.com
    initialState: pending
    url: https://127.0.0.1:38593/authZ/7YM0jOMs1Ww40AHgV76s99UwZCkB4sc0tpIRATlKRSk
    wildcard: false
  finalizeURL: https://127.0.0.1:38593/finalize-order/fLDsTD6VJvcb93rdcvaLToqTenyrbdnlNfkptsxYaNQ
  state: pending
  url: https://127.0.0.1:38593/my-order/fLDsTD6VJvcb93rdcvaLToqTenyrbdnlNfkptsxYaNQ
---
apiVersion: acme.cert-manager.io/v1
kind: Order
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
    cert-manager.io/certificate-name: shop-example-com
    cert-manager.io/certificate-revision: "1"
    cert-manager.io/private-key-secret-name: shop-example-com-nmsgs
  creationTimestamp: "2026-12-31T01:02:40Z"
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
  name: shop-example-com-1-3192323644
  namespace: shop
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: CertificateRequest
    name: shop-example-com-1
    uid: 2f4207de-e55f-4782-9731-08133dd22962
  uid: ca5dbd10-d628-4432-803f-a829d18aba64
spec:
  dnsNames:
  - shop.example.com
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  request: null
status:
  authorizations:
  - identifier: shop.example.com
    initialState: pending
    url: https://127.0.0.1:38593/authZ/s_CkW38qoJS6aGVLGP_TPZyVRmBZ7thLJ60bWX_yZXQ
    wildcard: false
  finalizeURL: https://127.0.0.1:38593/finalize-order/Dfgg_zPTVWeKJLa5SFndW3tfFY1NUQXU6pOOD_ib_ig
  state: valid
  url: https://127.0.0.1:38593/my-order/Dfgg_zPTVWeKJLa5SFndW3tfFY1NUQXU6pOOD_ib_ig
---
apiVersion: acme.cert-manager.io/v1
kind: Order
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
    cert-manager.io/certificate-name: typo-example-com
    cert-manager.io/certificate-revision: "1"
    cert-manager.io/private-key-secret-name: typo-example-com-8xhck
  creationTimestamp: "2026-12-31T01:02:41Z"
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
  name: typo-example-com-1-2772488330
  namespace: shop
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: CertificateRequest
    name: typo-example-com-1
    uid: cc6df9c7-ab57-4a7f-8ce6-326bf51d9a17
  uid: 66cde63c-d0e8-4d18-8230-dd2cd81bdfa2
spec:
  dnsNames:
  - typo.example.com
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  request: null
status:
  authorizations:
  - identifier: typo.example.com
    initialState: pending
    url: https://127.0.0.1:38593/authZ/A4P38mKU0IkPMPiLm046uiPVS85FETC4G4pQpgeRDYw
    wildcard: false
  finalizeURL: https://127.0.0.1:38593/finalize-order/u7DwDEBlhPYNwBVqMw85DgrWc22z6-NaHlaUP3VohXI
  state: pending
  url: https://127.0.0.1:38593/my-order/u7DwDEBlhPYNwBVqMw85DgrWc22z6-NaHlaUP3VohXI
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  creationTimestamp: "2026-12-31T01:02:32Z"
  finalizers:
  - karmada.io/propagation-policy-controller
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 60323444-c6d8-4c99-8f98-4b97cc53ec6a
  name: gateway-web
  namespace: blog
  uid: ccec3b84-cd40-4601-9c44-14c26e4012d0
spec:
  conflictResolution: Abort
  placement: {}
  preemption: Never
  priority: 0
  resourceSelectors:
  - apiVersion: gateway.networking.k8s.io/v1
    kind: Gateway
    name: web
    namespace: blog
  schedulerName: default-scheduler
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  creationTimestamp: "2026-12-31T01:02:33Z"
  finalizers:
  - karmada.io/propagation-policy-controller
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 5c1a08a9-0065-4d94-9642-fc89aeb543f0
  name: secret-blog-example-com
  namespace: blog
  uid: aa60ab51-265f-44ae-af26-5ac52f82d3b5
spec:
  conflictResolution: Abort
  placement: {}
  preemption: Never
  priority: 0
  resourceSelectors:
  - apiVersion: v1
    kind: Secret
    name: blog-example-com
    namespace: blog
  schedulerName: default-scheduler
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  creationTimestamp: "2026-12-31T01:02:37Z"
  finalizers:
  - karmada.io/propagation-policy-controller
  generation: 1
  labels:
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
  name: web
  namespace: shop
  uid: 4195654c-cdd3-479e-b4c9-a700ce453263
spec:
  conflictResolution: Abort
  placement: {}
  preemption: Never
  priority: 0
  resourceSelectors:
  - apiVersion: gateway.networking.k8s.io/v1
    kind: Gateway
    namespace: shop
  - apiVersion: v1
    kind: Secret
    labelSelector:
      matchExpressions:
      - key: cert-manager.io/next-private-key
        operator: DoesNotExist
    namespace: shop
  schedulerName: default-scheduler
---
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata:
  annotations:
    policy.karmada.io/applied-placement: redacted
    propagationpolicy.karmada.io/name: secret-blog-example-com
    propagationpolicy.karmada.io/namespace: blog
  creationTimestamp: "2026-12-31T01:02:47Z"
  finalizers:
  - karmada.io/binding-controller
  generation: 2
  labels:
    propagationpolicy.karmada.io/permanent-id: 5c1a08a9-0065-4d94-9642-fc89aeb543f0
    resourcebinding.karmada.io/permanent-id: 24eac05c-333d-4871-ba49-e8f5e5244239
  name: blog-example-com-secret
  namespace: blog
  ownerReferences:
  - apiVersion: v1
    blockOwnerDeletion: true
    controller: true
    kind: Secret
    name: blog-example-com
    uid: 436ac175-a46e-4036-a252-75ac73be741c
  uid: 2035ad6e-9f8d-4946-b1d5-64f4955751a5
spec:
  clusters:
  - name: member1
  conflictResolution: Abort
  placement: {}
  resource:
    apiVersion: v1
    kind: Secret
    name: blog-example-com
    namespace: blog
    resourceVersion: "641"
    uid: 436ac175-a46e-4036-a252-75ac73be741c
  schedulerName: default-scheduler
status:
  aggregatedStatus:
  - applied: true
    clusterName: member1
    health: Healthy
  conditions:
  - lastTransitionTime: "2026-12-31T01:02:47Z"
    message: Binding has been scheduled successfully.
    reason: Success
    status: "True"
    type: Scheduled
  - lastTransitionTime: "2026-12-31T01:02:48Z"
    message: All works have been successfully applied
    reason: FullyAppliedSuccess
    status: "True"
    type: FullyApplied
  lastScheduledTime: "2026-12-31T01:02:47Z"
  schedulerObservedGeneration: 2
---
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata:
  annotations:
    policy.karmada.io/applied-placement: redacted
    propagationpolicy.karmada.io/name: gateway-web
    propagationpolicy.karmada.io/namespace: blog
  creationTimestamp: "2026-12-31T01:02:33Z"
  finalizers:
  - karmada.io/binding-controller
  generation: 2
  labels:
    propagationpolicy.karmada.io/permanent-id: 60323444-c6d8-4c99-8f98-4b97cc53ec6a
    resourcebinding.karmada.io/permanent-id: 1068b87e-31cd-4be7-9632-3fc1f5ba4302
  name: web-gateway
  namespace: blog
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Gateway
    name: web
    uid: bf7a0880-8e99-4517-b8df-8a11257e05c2
  uid: a46464aa-7dd0-42b5-9ae6-8404ce4d7360
spec:
  clusters:
  - name: member1
  conflictResolution: Abort
  placement: {}
  resource:
    apiVersion: gateway.networking.k8s.io/v1
    kind: Gateway
    name: web
    namespace: blog
    resourceVersion: "413"
    uid: bf7a0880-8e99-4517-b8df-8a11257e05c2
  schedulerName: default-scheduler
status:
  aggregatedStatus:
  - applied: true
    clusterName: member1
    health: Healthy
  conditions:
  - lastTransitionTime: "2026-12-31T01:02:33Z"
    message: Binding has been scheduled successfully.
    reason: Success
    status: "True"
    type: Scheduled
  - lastTransitionTime: "2026-12-31T01:02:34Z"
    message: All works have been successfully applied
    reason: FullyAppliedSuccess
    status: "True"
    type: FullyApplied
  lastScheduledTime: "2026-12-31T01:02:33Z"
  schedulerObservedGeneration: 2
---
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata:
  annotations:
    policy.karmada.io/applied-placement: redacted
    propagationpolicy.karmada.io/name: web
    propagationpolicy.karmada.io/namespace: shop
  creationTimestamp: "2026-12-31T01:02:55Z"
  finalizers:
  - karmada.io/binding-controller
  generation: 2
  labels:
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
    resourcebinding.karmada.io/permanent-id: 5e45df8c-b802-419f-9376-46ac4a24719f
  name: shop-example-com-secret
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    blockOwnerDeletion: true
    controller: true
    kind: Secret
    name: shop-example-com
    uid: ab1c184b-0b8e-43de-931b-d019f884127c
  uid: 7649eb28-207d-42be-a446-5cf2a5f09bb3
spec:
  clusters:
  - name: member1
  conflictResolution: Abort
  placement: {}
  resource:
    apiVersion: v1
    kind: Secret
    name: shop-example-com
    namespace: shop
    resourceVersion: "696"
    uid: ab1c184b-0b8e-43de-931b-d019f884127c
  schedulerName: default-scheduler
status:
  aggregatedStatus:
  - applied: true
    clusterName: member1
    health: Healthy
  conditions:
  - lastTransitionTime: "2026-12-31T01:02:55Z"
    message: Binding has been scheduled successfully.
    reason: Success
    status: "True"
    type: Scheduled
  - lastTransitionTime: "2026-12-31T01:02:56Z"
    message: All works have been successfully applied
    reason: FullyAppliedSuccess
    status: "True"
    type: FullyApplied
  lastScheduledTime: "2026-12-31T01:02:55Z"
  schedulerObservedGeneration: 2
---
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata:
  annotations:
    policy.karmada.io/applied-placement: redacted
    propagationpolicy.karmada.io/name: web
    propagationpolicy.karmada.io/namespace: shop
  creationTimestamp: "2026-12-31T01:02:38Z"
  finalizers:
  - karmada.io/binding-controller
  generation: 2
  labels:
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
    resourcebinding.karmada.io/permanent-id: 00a17e06-752a-440f-8499-fdece81610f9
  name: web-gateway
  namespace: shop
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Gateway
    name: web
    uid: fdd3b456-411f-43ae-a059-f906ab2f68fd
  uid: f6be8218-333c-4a3a-b667-2edb0524b649
spec:
  clusters:
  - name: member1
  conflictResolution: Abort
  placement: {}
  resource:
    apiVersion: gateway.networking.k8s.io/v1
    kind: Gateway
    name: web
    namespace: shop
    resourceVersion: "491"
    uid: fdd3b456-411f-43ae-a059-f906ab2f68fd
  schedulerName: default-scheduler
status:
  aggregatedStatus:
  - applied: true
    clusterName: member1
    health: Healthy
  conditions:
  - lastTransitionTime: "2026-12-31T01:02:38Z"
    message: Binding has been scheduled successfully.
    reason: Success
    status: "True"
    type: Scheduled
  - lastTransitionTime: "2026-12-31T01:02:40Z"
    message: All works have been successfully applied
    reason: FullyAppliedSuccess
    status: "True"
    type: FullyApplied
  lastScheduledTime: "2026-12-31T01:02:38Z"
  schedulerObservedGeneration: 2
---
apiVersion: v1
data:
  tls.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUNYakNDQWdXZ0F3SUJBZ0lJSkliT2g5dDYvMDB3Q2dZSUtvWkl6ajBFQXdJd0tERW1NQ1FHQTFVRUF4TWQKVUdWaVlteGxJRWx1ZEdWeWJXVmthV0YwWlNCRFFTQXlZamt6TkdZd0hoY05Nall4TWpNeE1ERXdNalExV2hjTgpNamN3TXpNeE1ERXdNalEwV2pBQU1JSUJJakFOQmdrcWhraUc5dzBCQVFFRkFBT0NBUThBTUlJQkNnS0NBUUVBCjVZQ29uYUFreU9nazhoL2EyVmR0S050NjFTcS95dGlSMDROUE03N3JWTnRPRlI1Y3h4WXI3bWRJenZVYW9sYzMKVTA4QUVpUlJpS3NiMTgvWHlZT3BUaElrZU5RczVXYmdtdWJDZ2xCbGxwZkhlU0hBUEIvOHplN1gzS1J3YnNDdwpRU1BENm5CbkQ5UE9jWUdhTms4bDZjOVBCY1h2bkZCNWJOU25QZ3lVRTFFcmQ5WG9JTjdrQW9STURXNklVRXVrClNtS0d5RUpCKytZOHlxZjB3NitHSTlrd21IblZnWVI2KzVUSE4vWXFwTWR6aVRuaW9uVE1tQk5SQmN0MnpuUmEKdUhkUjlyMXdrVFdxbVloMUlYQ2dYd0RMOEgrVUJVWG4zNlYrSDdIdlg0K2h3OXJuMU5WR0VsRFBCVmFRc3Fiagp2S1pHMks2NEh4cDRnUXF0dkp0dml3SURBUUFCbzNZd2REQU9CZ05WSFE4QkFmOEVCQU1DQjRBd0V3WURWUjBsCkJBd3dDZ1lJS3dZQkJRVUhBd0V3REFZRFZSMFRBUUgvQkFJd0FEQWZCZ05WSFNNRUdEQVdnQlNUaUhmL21raHYKc2tVcnBVV1VHWWxkNnJBb1VUQWVCZ05WSFJFQkFmOEVGREFTZ2hCaWJHOW5MbVY0WVcxd2JHVXVZMjl0TUFvRwpDQ3FHU000OUJBTUNBMGNBTUVRQ0lBN3ByelNiMExwNHRNRFJwTXluWlh0T2RsOE8rNjJ2T3V6R1AzcHg3WDB0CkFpQmk3L3FCVlpnSUtPR2hqMVU3VlY2ZHNPVTRrNjIvM3lQa0lQb3Nhbm9yS2c9PQotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCi0tLS0tQkVHSU4gQ0VSVElGSUNBVEUtLS0tLQpNSUlCdURDQ0FWNmdBd0lCQWdJSUQzaU96V2pxNUc4d0NnWUlLb1pJemowRUF3SXdJREVlTUJ3R0ExVUVBeE1WClVHVmlZbXhsSUZKdmIzUWdRMEVnTXpsaU56VmhNQ0FYRFRJMk1USXpNVEF4TURJd09Wb1lEekl3TlRZeE1qTXgKTURFd01qQTVXakFvTVNZd0pBWURWUVFERXgxUVpXSmliR1VnU1c1MFpYSnRaV1JwWVhSbElFTkJJREppT1RNMApaakJaTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSEEwSUFCSEZ1a2M3cVM2OTB5bmlqdkdwL3owOW0reXp0CkRia1kvNTRLWU9pVlVlTzRScFI1ODlEbUlqWHFhZW1udTVJZU1wc1RUd1A1YmFhUVdvcjRiM1BCMlRlamVEQjIKTUE0R0ExVWREd0VCL3dRRUF3SUNoREFUQmdOVkhTVUVEREFLQmdnckJnRUZCUWNEQVRBUEJnTlZIUk1CQWY4RQpCVEFEQVFIL01CMEdBMVVkRGdRV0JCU1RpSGYvbWtodnNrVXJwVVdVR1lsZDZyQW9VVEFmQmdOVkhTTUVHREFXCmdCU2U5REtobHNBTzFVWVdQM3JEdjdYN2dMNS90ekFLQmdncWhrak9QUVFEQWdOSUFEQkZBaUVBb2J4WDNUd3YKbDdQNEk5U2RDbklOT3JzTUFzUkFJQXQ1ei9vS0VOUmJwZVFDSUFoSlJLTWJTb2d4bHlIWVMrUmp0WHNWVjlzegpIUm1BV2VjR25hTXd6UGp3Ci0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K
kind: Secret
metadata:
  annotations:
    cert-manager.io/alt-names: blog.example.com
    cert-manager.io/certificate-name: blog-example-com
    cert-manager.io/common-name: ""
    cert-manager.io/ip-sans: ""
    cert-manager.io/issuer-group: cert-manager.io
    cert-manager.io/issuer-kind: ClusterIssuer
    cert-manager.io/issuer-name: acme
    cert-manager.io/uri-sans: ""
    propagationpolicy.karmada.io/name: secret-blog-example-com
    propagationpolicy.karmada.io/namespace: blog
  creationTimestamp: "2026-12-31T01:02:46Z"
  labels:
    controller.cert-manager.io/fao: "true"
    propagationpolicy.karmada.io/permanent-id: 5c1a08a9-0065-4d94-9642-fc89aeb543f0
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:tls.crt: {}
        f:tls.key: {}
      f:metadata:
        f:annotations:
          f:cert-manager.io/alt-names: {}
          f:cert-manager.io/certificate-name: {}
          f:cert-manager.io/common-name: {}
          f:cert-manager.io/ip-sans: {}
          f:cert-manager.io/issuer-group: {}
          f:cert-manager.io/issuer-kind: {}
          f:cert-manager.io/issuer-name: {}
          f:cert-manager.io/uri-sans: {}
        f:labels:
          f:controller.cert-manager.io/fao: {}
      f:type: {}
    manager: cert-manager-certificates-issuing
    operation: Apply
    time: "2026-12-31T01:02:46Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:propagationpolicy.karmada.io/name: {}
          f:propagationpolicy.karmada.io/namespace: {}
        f:labels:
          f:propagationpolicy.karmada.io/permanent-id: {}
    manager: karmada-controller-manager
    operation: Update
    time: "2026-12-31T01:02:46Z"
  name: blog-example-com
  namespace: blog
  uid: 436ac175-a46e-4036-a252-75ac73be741c
type: kubernetes.io/tls
---
apiVersion: v1
data:
  tls.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUNYakNDQWdXZ0F3SUJBZ0lJSit0VFh1bjRIQXN3Q2dZSUtvWkl6ajBFQXdJd0tERW1NQ1FHQTFVRUF4TWQKVUdWaVlteGxJRWx1ZEdWeWJXVmthV0YwWlNCRFFTQXlZamt6TkdZd0hoY05Nall4TWpNeE1ERXdNalUwV2hjTgpNamN3TXpNeE1ERXdNalV6V2pBQU1JSUJJakFOQmdrcWhraUc5dzBCQVFFRkFBT0NBUThBTUlJQkNnS0NBUUVBCngyaWwyaW5sMDNMSklUZUptWVhxOTJZakJVNkpRQ3ZvQUg3cmpjcnFKdkZVZFVQWlV2bzNiQ1VDNDBPNjNVSk4KKzJwTlM1blpGN1pOWXNWWXB3dGdGVmtzTHBPZFIzMkVqT1cwWVFxMHJiR3JnR0NqZm55eU82WWdOVjZaaUM4VgpjVGVDUGZZMHBTOHp1d1gwelBOQk1RU3pxUjNjZU8yMjJ6REQ4NXJmNkNRbytMbnVaUnJqOGtNSUxKdU1rN2h3CkVoNkxMZHdYWHp2dkZUcFE4VUwwSk5tM1lTZzFBV3gvS2JTcS82WlprWGN6OE45VHNHTGtXeTQ0V2habDJnTm8KZzY2WEc2MlM0bTFNTk9CaFRzNGoyU044VzRFTEhMZTBhcEQybHJiQ2xVZTZtSFV0MkhRUVpzbDBDTGJHUHlUcgpTUmhqUGxkSjZpM3FuUnJkcnpXK3J3SURBUUFCbzNZd2REQU9CZ05WSFE4QkFmOEVCQU1DQjRBd0V3WURWUjBsCkJBd3dDZ1lJS3dZQkJRVUhBd0V3REFZRFZSMFRBUUgvQkFJd0FEQWZCZ05WSFNNRUdEQVdnQlNUaUhmL21raHYKc2tVcnBVV1VHWWxkNnJBb1VUQWVCZ05WSFJFQkFmOEVGREFTZ2hCemFHOXdMbVY0WVcxd2JHVXVZMjl0TUFvRwpDQ3FHU000OUJBTUNBMGNBTUVRQ0lCN1NId1FMS2QreDZEMnlWRExNNFJFUFZ4bHpFTFRyTjZhdndxdEErTzhQCkFpQVRnei9SQnZpZkIzWTd4ME16QjRjYVNFQXFNMkJ1dVIxbTRhM1J2RFg1bVE9PQotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCi0tLS0tQkVHSU4gQ0VSVElGSUNBVEUtLS0tLQpNSUlCdURDQ0FWNmdBd0lCQWdJSUQzaU96V2pxNUc4d0NnWUlLb1pJemowRUF3SXdJREVlTUJ3R0ExVUVBeE1WClVHVmlZbXhsSUZKdmIzUWdRMEVnTXpsaU56VmhNQ0FYRFRJMk1USXpNVEF4TURJd09Wb1lEekl3TlRZeE1qTXgKTURFd01qQTVXakFvTVNZd0pBWURWUVFERXgxUVpXSmliR1VnU1c1MFpYSnRaV1JwWVhSbElFTkJJREppT1RNMApaakJaTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSEEwSUFCSEZ1a2M3cVM2OTB5bmlqdkdwL3owOW0reXp0CkRia1kvNTRLWU9pVlVlTzRScFI1ODlEbUlqWHFhZW1udTVJZU1wc1RUd1A1YmFhUVdvcjRiM1BCMlRlamVEQjIKTUE0R0ExVWREd0VCL3dRRUF3SUNoREFUQmdOVkhTVUVEREFLQmdnckJnRUZCUWNEQVRBUEJnTlZIUk1CQWY4RQpCVEFEQVFIL01CMEdBMVVkRGdRV0JCU1RpSGYvbWtodnNrVXJwVVdVR1lsZDZyQW9VVEFmQmdOVkhTTUVHREFXCmdCU2U5REtobHNBTzFVWVdQM3JEdjdYN2dMNS90ekFLQmdncWhrak9QUVFEQWdOSUFEQkZBaUVBb2J4WDNUd3YKbDdQNEk5U2RDbklOT3JzTUFzUkFJQXQ1ei9vS0VOUmJwZVFDSUFoSlJLTWJTb2d4bHlIWVMrUmp0WHNWVjlzegpIUm1BV2VjR25hTXd6UGp3Ci0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K
kind: Secret
metadata:
  annotations:
    cert-manager.io/alt-names: shop.example.com
    cert-manager.io/certificate-name: shop-example-com
    cert-manager.io/common-name: ""
    cert-manager.io/ip-sans: ""
    cert-manager.io/issuer-group: cert-manager.io
    cert-manager.io/issuer-kind: ClusterIssuer
    cert-manager.io/issuer-name: acme
    cert-manager.io/uri-sans: ""
    propagationpolicy.karmada.io/name: web
    propagationpolicy.karmada.io/namespace: shop
  creationTimestamp: "2026-12-31T01:02:55Z"
  labels:
    controller.cert-manager.io/fao: "true"
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:tls.crt: {}
        f:tls.key: {}
      f:metadata:
        f:annotations:
          f:cert-manager.io/alt-names: {}
          f:cert-manager.io/certificate-name: {}
          f:cert-manager.io/common-name: {}
          f:cert-manager.io/ip-sans: {}
          f:cert-manager.io/issuer-group: {}
          f:cert-manager.io/issuer-kind: {}
          f:cert-manager.io/issuer-name: {}
          f:cert-manager.io/uri-sans: {}
        f:labels:
          f:controller.cert-manager.io/fao: {}
      f:type: {}
    manager: cert-manager-certificates-issuing
    operation: Apply
    time: "2026-12-31T01:02:54Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:propagationpolicy.karmada.io/name: {}
          f:propagationpolicy.karmada.io/namespace: {}
        f:labels:
          f:propagationpolicy.karmada.io/permanent-id: {}
    manager: karmada-controller-manager
    operation: Update
    time: "2026-12-31T01:02:55Z"
  name: shop-example-com
  namespace: shop
  uid: ab1c184b-0b8e-43de-931b-d019f884127c
type: kubernetes.io/tls
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-31T01:02:31Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    clusterresourcebinding.karmada.io/permanent-id: 02da0f52-274f-4bb9-a194-3c73aa056ba0
    work.karmada.io/permanent-id: 3852cd90-2a35-4993-816f-5aa144efe68d
  name: acme-7899f4fbc9
  namespace: karmada-es-member1
  uid: 26552b17-7234-4772-91c5-0bdd18384eb9
spec:
  workload: {}
status: {}
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  creationTimestamp: "2026-12-31T01:02:32Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    work.karmada.io/permanent-id: 6dd48763-8415-4db3-b558-f27439677f3c
  name: blog-5658879447
  namespace: karmada-es-member1
  ownerReferences:
  - apiVersion: v1
    blockOwnerDeletion: true
    controller: true
    kind: Namespace
    name: blog
    uid: 2cf250e2-134f-47a5-85d7-6a5104531782
  uid: f1ce7063-c7c6-45cb-abfb-31348487184a
spec:
  workload: {}
status: {}
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: blog-example-com-secret
    resourcebinding.karmada.io/namespace: blog
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-31T01:02:47Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: 24eac05c-333d-4871-ba49-e8f5e5244239
    work.karmada.io/permanent-id: e223459b-f001-404d-8ea4-9a6a8ff29a07
  name: blog-example-com-55656ff6b6
  namespace: karmada-es-member1
  uid: 8b79e9a3-a1e6-462f-9a9c-41d44c27387d
spec:
  workload: {}
status: {}
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  creationTimestamp: "2026-12-31T01:02:30Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    work.karmada.io/permanent-id: 024049fa-acf1-4324-b3e9-954192e445a4
  name: edge-7b7bcfcb58
  namespace: karmada-es-member1
  ownerReferences:
  - apiVersion: v1
    blockOwnerDeletion: true
    controller: true
    kind: Namespace
    name: edge
    uid: 743b2c75-dbfa-4031-aa35-571612dc5882
  uid: 39c76082-b75e-4ab6-9620-47d84bea8fe6
spec:
  workload: {}
status: {}
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  creationTimestamp: "2026-12-31T01:02:28Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    work.karmada.io/permanent-id: 4cfb3221-9190-42de-8019-739d7e9fa737
  name: karmada-impersonator-7cbb6bd5c9
  namespace: karmada-es-member1
  ownerReferences:
  - apiVersion: cluster.karmada.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: Cluster
    name: member1
    uid: cb8da9dd-5e23-476d-8fdc-c4e30f5d5510
  uid: ef7921a3-1a92-4805-98c0-dbe3864bb763
spec:
  workload: {}
status: {}
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  creationTimestamp: "2026-12-31T01:02:29Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    work.karmada.io/permanent-id: 4baaf264-5f98-4c57-99ca-479bc89130f3
  name: karmada-impersonator-84f8c8f8c6
  namespace: karmada-es-member1
  ownerReferences:
  - apiVersion: cluster.karmada.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: Cluster
    name: member1
    uid: cb8da9dd-5e23-476d-8fdc-c4e30f5d5510
  uid: d956646e-7b41-457f-be3f-0c5d7298f9ee
spec:
  workload: {}
status: {}
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  creationTimestamp: "2026-12-31T01:02:37Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    work.karmada.io/permanent-id: d26fe4f8-3681-44ef-84e1-a7b7ba18c1eb
  name: shop-55c4c4674c
  namespace: karmada-es-member1
  ownerReferences:
  - apiVersion: v1
    blockOwnerDeletion: true
    controller: true
    kind: Namespace
    name: shop
    uid: 0bab10eb-aa62-4aa8-8368-65c954f14a4c
  uid: e5c01ae5-c0f1-429f-a422-bfdd54c945ce
spec:
  workload: {}
status: {}
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: shop-example-com-secret
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-31T01:02:55Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: 5e45df8c-b802-419f-9376-46ac4a24719f
    work.karmada.io/permanent-id: 8a4f8b12-643d-4f8d-8632-bdba2ef37559
  name: shop-example-com-6997bf484b
  namespace: karmada-es-member1
  uid: b40a0fff-cc7a-462b-bb5f-b7091ad8c85a
spec:
  workload: {}
status: {}
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: web-gateway
    resourcebinding.karmada.io/namespace: blog
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-31T01:02:33Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: 1068b87e-31cd-4be7-9632-3fc1f5ba4302
    work.karmada.io/permanent-id: 4bf2db3e-f0d2-4801-9375-738a7c628837
  name: web-5dcff688b9
  namespace: karmada-es-member1
  uid: 4329c97b-a274-4875-8fde-3fbc7247a6a9
spec:
  workload: {}
status: {}
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata:
  annotations:
    resourcebinding.karmada.io/name: web-gateway
    resourcebinding.karmada.io/namespace: shop
    work.karmada.io/conflict-resolution: abort
  creationTimestamp: "2026-12-31T01:02:38Z"
  finalizers:
  - karmada.io/execution-controller
  generation: 1
  labels:
    resourcebinding.karmada.io/permanent-id: 00a17e06-752a-440f-8499-fdece81610f9
    work.karmada.io/permanent-id: 4ce225c3-34fb-4dee-b92c-caef13d4105a
  name: web-74d9656f65
  namespace: karmada-es-member1
  uid: ea4620a5-723a-41cf-ae8d-09a77dbceb5d
spec:
  workload: {}
status: {}
