---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
  creationTimestamp: "2026-12-31T01:02:33Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 60323444-c6d8-4c99-8f98-4b97cc53ec6a
    resourcebinding.karmada.io/permanent-id: 1068b87e-31cd-4be7-9632-3fc1f5ba4302
    work.karmada.io/permanent-id: 4bf2db3e-f0d2-4801-9375-738a7c628837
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
    uid: ab599979-b391-4d1c-baa2-3cc17c365439
  uid: a2c9ba36-33b8-4b38-b320-cacfecb4c93c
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
  - lastTransitionTime: "2026-12-31T01:02:34Z"
    message: Issuing certificate as Secret does not exist
    observedGeneration: 1
    reason: DoesNotExist
    status: "True"
    type: Issuing
  - lastTransitionTime: "2026-12-31T01:02:48Z"
    message: Certificate is up to date and has not expired
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  nextPrivateKeySecretName: blog-example-com-mjmtd
  notAfter: "2027-03-31T01:02:44Z"
  notBefore: "2026-12-31T01:02:45Z"
  renewalTime: "2027-03-01T01:02:44Z"
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
  creationTimestamp: "2026-12-31T01:02:39Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
    resourcebinding.karmada.io/permanent-id: 00a17e06-752a-440f-8499-fdece81610f9
    work.karmada.io/permanent-id: 4ce225c3-34fb-4dee-b92c-caef13d4105a
  managedFields:
  - apiVersion: cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-gateway-shim
    operation: Update
    time: "2026-12-31T01:02:39Z"
  name: moved-example-com
  namespace: shop
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Gateway
    name: web
    uid: c6f78512-4bd5-4c7e-b30c-27849c6e6c3e
  uid: ea4dade1-c5a2-4499-a215-6539b77682b6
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
  - lastTransitionTime: "2026-12-31T01:02:39Z"
    message: Issuing certificate as Secret does not exist
    observedGeneration: 1
    reason: DoesNotExist
    status: "True"
    type: Issuing
  - lastTransitionTime: "2026-12-31T01:02:40Z"
    message: Issuing certificate as Secret does not exist
    observedGeneration: 1
    reason: DoesNotExist
    status: "False"
    type: Ready
  nextPrivateKeySecretName: moved-example-com-fw79g
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
  creationTimestamp: "2026-12-31T01:02:39Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
    resourcebinding.karmada.io/permanent-id: 00a17e06-752a-440f-8499-fdece81610f9
    work.karmada.io/permanent-id: 4ce225c3-34fb-4dee-b92c-caef13d4105a
  managedFields:
  - apiVersion: cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-gateway-shim
    operation: Update
    time: "2026-12-31T01:02:39Z"
  name: shop-example-com
  namespace: shop
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Gateway
    name: web
    uid: c6f78512-4bd5-4c7e-b30c-27849c6e6c3e
  uid: a6bb90e3-1d35-4d9d-af56-821af56534aa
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
  - lastTransitionTime: "2026-12-31T01:02:39Z"
    message: Issuing certificate as Secret does not exist
    observedGeneration: 1
    reason: DoesNotExist
    status: "True"
    type: Issuing
  - lastTransitionTime: "2026-12-31T01:02:56Z"
    message: Certificate is up to date and has not expired
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  nextPrivateKeySecretName: shop-example-com-swts5
  notAfter: "2027-03-31T01:02:53Z"
  notBefore: "2026-12-31T01:02:54Z"
  renewalTime: "2027-03-01T01:02:53Z"
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
  creationTimestamp: "2026-12-31T01:02:39Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
    resourcebinding.karmada.io/permanent-id: 00a17e06-752a-440f-8499-fdece81610f9
    work.karmada.io/permanent-id: 4ce225c3-34fb-4dee-b92c-caef13d4105a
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
    uid: c6f78512-4bd5-4c7e-b30c-27849c6e6c3e
  uid: 855166f6-a186-49b6-b28f-66ef3cda0379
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
  - lastTransitionTime: "2026-12-31T01:02:40Z"
    message: Issuing certificate as Secret does not exist
    observedGeneration: 1
    reason: DoesNotExist
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T01:02:40Z"
    message: Issuing certificate as Secret does not exist
    observedGeneration: 1
    reason: DoesNotExist
    status: "True"
    type: Issuing
  nextPrivateKeySecretName: typo-example-com-b4gxz
---
apiVersion: cert-manager.io/v1
kind: CertificateRequest
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
    cert-manager.io/certificate-name: blog-example-com
    cert-manager.io/certificate-revision: "1"
    cert-manager.io/private-key-secret-name: blog-example-com-mjmtd
  creationTimestamp: "2026-12-31T01:02:35Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 60323444-c6d8-4c99-8f98-4b97cc53ec6a
    resourcebinding.karmada.io/permanent-id: 1068b87e-31cd-4be7-9632-3fc1f5ba4302
    work.karmada.io/permanent-id: 4bf2db3e-f0d2-4801-9375-738a7c628837
  name: blog-example-com-1
  namespace: blog
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Certificate
    name: blog-example-com
    uid: a2c9ba36-33b8-4b38-b320-cacfecb4c93c
  uid: ae0db859-3976-4096-acf5-2c2128d7b4ac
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
  - lastTransitionTime: "2026-12-31T01:02:35Z"
    message: Certificate request has been approved by cert-manager.io
    reason: cert-manager.io
    status: "True"
    type: Approved
  - lastTransitionTime: "2026-12-31T01:02:35Z"
    message: 'Waiting on certificate issuance from order blog/blog-example-com-1-2151597408:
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
    cert-manager.io/certificate-name: moved-example-com
    cert-manager.io/certificate-revision: "1"
    cert-manager.io/private-key-secret-name: moved-example-com-fw79g
  creationTimestamp: "2026-12-31T01:02:42Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
    resourcebinding.karmada.io/permanent-id: 00a17e06-752a-440f-8499-fdece81610f9
    work.karmada.io/permanent-id: 4ce225c3-34fb-4dee-b92c-caef13d4105a
  name: moved-example-com-1
  namespace: shop
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Certificate
    name: moved-example-com
    uid: ea4dade1-c5a2-4499-a215-6539b77682b6
  uid: 4d892878-b237-4d59-92b8-f33b0ccfee26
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
  - lastTransitionTime: "2026-12-31T01:02:42Z"
    message: Certificate request has been approved by cert-manager.io
    reason: cert-manager.io
    status: "True"
    type: Approved
  - lastTransitionTime: "2026-12-31T01:02:43Z"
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
    cert-manager.io/private-key-secret-name: shop-example-com-swts5
  creationTimestamp: "2026-12-31T01:02:42Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
    resourcebinding.karmada.io/permanent-id: 00a17e06-752a-440f-8499-fdece81610f9
    work.karmada.io/permanent-id: 4ce225c3-34fb-4dee-b92c-caef13d4105a
  name: shop-example-com-1
  namespace: shop
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Certificate
    name: shop-example-com
    uid: a6bb90e3-1d35-4d9d-af56-821af56534aa
  uid: 64fad6a7-4457-4819-96a5-75ee3bdb3ba1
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
  - lastTransitionTime: "2026-12-31T01:02:42Z"
    message: Certificate request has been approved by cert-manager.io
    reason: cert-manager.io
    status: "True"
    type: Approved
  - lastTransitionTime: "2026-12-31T01:02:43Z"
    message: 'Waiting on certificate issuance from order shop/shop-example-com-1-3192323644:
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
    cert-manager.io/certificate-name: typo-example-com
    cert-manager.io/certificate-revision: "1"
    cert-manager.io/private-key-secret-name: typo-example-com-b4gxz
  creationTimestamp: "2026-12-31T01:02:43Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
    resourcebinding.karmada.io/permanent-id: 00a17e06-752a-440f-8499-fdece81610f9
    work.karmada.io/permanent-id: 4ce225c3-34fb-4dee-b92c-caef13d4105a
  name: typo-example-com-1
  namespace: shop
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Certificate
    name: typo-example-com
    uid: 855166f6-a186-49b6-b28f-66ef3cda0379
  uid: 82481782-4de4-4a01-bd1f-b5c488e0fd4b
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
  - lastTransitionTime: "2026-12-31T01:02:43Z"
    message: Certificate request has been approved by cert-manager.io
    reason: cert-manager.io
    status: "True"
    type: Approved
  - lastTransitionTime: "2026-12-31T01:02:44Z"
    message: 'Waiting on certificate issuance from order shop/typo-example-com-1-2772488330:
      "pending"'
    reason: Pending
    status: "False"
    type: Ready
---
apiVersion: acme.cert-manager.io/v1
kind: Challenge
metadata:
  creationTimestamp: "2026-12-31T01:02:36Z"
  finalizers:
  - acme.cert-manager.io/finalizer
  generation: 1
  managedFields:
  - apiVersion: acme.cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-challenges
    operation: Apply
    time: "2026-12-31T01:02:36Z"
  - apiVersion: acme.cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-orders
    operation: Update
    time: "2026-12-31T01:02:36Z"
  - apiVersion: acme.cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-challenges
    operation: Update
    subresource: status
    time: "2026-12-31T01:02:37Z"
  name: blog-example-com-1-2151597408-807208934
  namespace: blog
  ownerReferences:
  - apiVersion: acme.cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Order
    name: blog-example-com-1-2151597408
    uid: 5550384d-1ecb-415a-b378-83888b1742fc
  uid: 89d0ad8c-e504-486d-83d5-cce761ae155d
spec:
  authorizationURL: https://127.0.0.1:38593/authZ/W8kZ-uQDQdPVV3Yv0_4KOhISqMunKUkdkmONQCVvO2c
  dnsName: blog.example.com
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  key: redacted-54f6fd98483f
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
          namespace: blog
  token: redacted-5462ae046730
  type: HTTP-01
  url: https://127.0.0.1:38593/chalZ/JqGePAhaWFEQccpiS3_d-51O1bFXm1MCnB1GICmALWc
  wildcard: false
status:
  presented: true
  presentedAt: "2026-12-31T01:02:36Z"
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
    time: "2026-12-31T01:02:44Z"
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
    time: "2026-12-31T01:02:45Z"
  name: moved-example-com-1-4231896213-2083723665
  namespace: shop
  ownerReferences:
  - apiVersion: acme.cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Order
    name: moved-example-com-1-4231896213
    uid: e8fd37eb-3b8f-46b6-a871-6923a29b060e
  uid: 39805ae0-ff8d-46ab-b456-d4eb90a5e50e
spec:
  authorizationURL: https://127.0.0.1:38593/authZ/LJaIEG4amAgvQCNRJ_ivQ9Vqbd-7xkHqPeUytGql6do
  dnsName: moved.example.com
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  key: redacted-978563dc3aa1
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
  token: redacted-f4d4eea93154
  type: HTTP-01
  url: https://127.0.0.1:38593/chalZ/Dar4NxzKSkIfDXKJ-jEAwWPu44JugRXvGAtRSO4G6bo
  wildcard: false
status:
  presented: true
  presentedAt: "2026-12-31T01:02:45Z"
  processing: true
  reason: 'Waiting for HTTP-01 challenge propagation: wrong status code ''404'', expected
    ''200'''
  state: pending
---
apiVersion: acme.cert-manager.io/v1
kind: Challenge
metadata:
  creationTimestamp: "2026-12-31T01:02:44Z"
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
    time: "2026-12-31T01:02:44Z"
  - apiVersion: acme.cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-challenges
    operation: Update
    subresource: status
    time: "2026-12-31T01:02:46Z"
  name: shop-example-com-1-3192323644-1547740517
  namespace: shop
  ownerReferences:
  - apiVersion: acme.cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Order
    name: shop-example-com-1-3192323644
    uid: e9fe7a2c-b3ea-4f2d-b4de-38c5fd1b4c1d
  uid: bed920eb-f8cc-4838-9751-fc23a2c6f2b5
spec:
  authorizationURL: https://127.0.0.1:38593/authZ/sHvMV4j_4u_HrDK_8ojcLt1ZL7e0KAPEg18bX5k_wRU
  dnsName: shop.example.com
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  key: redacted-2265845d9375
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
  token: redacted-3c9df9753fc0
  type: HTTP-01
  url: https://127.0.0.1:38593/chalZ/LBw31Mrxk4kjuixKnhU0rRLPJGjyBfGuALqSqB5bkO0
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
  creationTimestamp: "2026-12-31T01:02:44Z"
  finalizers:
  - acme.cert-manager.io/finalizer
  generation: 1
  managedFields:
  - apiVersion: acme.cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-challenges
    operation: Apply
    time: "2026-12-31T01:02:46Z"
  - apiVersion: acme.cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-orders
    operation: Update
    time: "2026-12-31T01:02:44Z"
  - apiVersion: acme.cert-manager.io/v1
    fieldsType: FieldsV1
    manager: cert-manager-challenges
    operation: Update
    subresource: status
    time: "2026-12-31T01:02:47Z"
  name: typo-example-com-1-2772488330-1694601260
  namespace: shop
  ownerReferences:
  - apiVersion: acme.cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Order
    name: typo-example-com-1-2772488330
    uid: cb606385-1d60-48ff-bccd-667987abc68e
  uid: 4d3259fd-a11f-4f0a-b75a-2f9409c2cce0
spec:
  authorizationURL: https://127.0.0.1:38593/authZ/BlWtIYytjeD2GQqlCh1DjsMxaquH536z6Kjk-RdY7uo
  dnsName: typo.example.com
  issuerRef:
    group: cert-manager.io
    kind: ClusterIssuer
    name: acme
  key: redacted-7b3577f9f837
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
  token: redacted-6ce0517b1089
  type: HTTP-01
  url: https://127.0.0.1:38593/chalZ/lahqxxEpSGmp5Ixbl3qO7in0hxejVM5TifpnwEwGCgE
  wildcard: false
status:
  presented: true
  presentedAt: "2026-12-31T01:02:47Z"
  processing: true
  reason: 'Waiting for HTTP-01 challenge propagation: failed to perform self check
    GET request ''http://typo.example.com/.well-known/acme-challenge/TOKEN'': Get
    "https://typo.example.com/.well-known/acme-challenge/TOKEN": dial tcp: lookup
    typo.example.com on 10.255.255.53:53: no such host'
  state: pending
---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  annotations:
    clusterpropagationpolicy.karmada.io/name: clusterissuer-acme
    clusterresourcebinding.karmada.io/name: redacted
    resourcetemplate.karmada.io/generation: "1"
    resourcetemplate.karmada.io/managed-annotations: clusterpropagationpolicy.karmada.io/name,clusterresourcebinding.karmada.io/name,resourcetemplate.karmada.io/generation,resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: clusterpropagationpolicy.karmada.io/permanent-id,clusterresourcebinding.karmada.io/permanent-id,karmada.io/managed,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: 4c2352e8-07b0-4ca9-a1f6-eeb506fa6ae0
    work.karmada.io/conflict-resolution: abort
    work.karmada.io/name: acme-7899f4fbc9
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-31T01:02:31Z"
  generation: 1
  labels:
    clusterpropagationpolicy.karmada.io/permanent-id: 294609d2-b95d-4cdf-99ad-c37afa30c1bd
    clusterresourcebinding.karmada.io/permanent-id: 02da0f52-274f-4bb9-a194-3c73aa056ba0
    karmada.io/managed: "true"
    work.karmada.io/permanent-id: 3852cd90-2a35-4993-816f-5aa144efe68d
  name: acme
  uid: 27454280-4e30-4cee-81b3-969fe4523e50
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
    uri: https://127.0.0.1:38593/my-account/3ebb0e68ee30d45
  conditions:
  - lastTransitionTime: "2026-12-31T01:02:32Z"
    message: The ACME account was registered with the ACME server
    observedGeneration: 1
    reason: ACMEAccountRegistered
    status: "True"
    type: Ready
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  annotations:
    cert-manager.io/cluster-issuer: acme
    propagationpolicy.karmada.io/name: gateway-web
    propagationpolicy.karmada.io/namespace: blog
    resourcebinding.karmada.io/name: web-gateway
    resourcebinding.karmada.io/namespace: blog
    resourcetemplate.karmada.io/generation: "1"
    resourcetemplate.karmada.io/managed-annotations: cert-manager.io/cluster-issuer,propagationpolicy.karmada.io/name,propagationpolicy.karmada.io/namespace,resourcebinding.karmada.io/name,resourcebinding.karmada.io/namespace,resourcetemplate.karmada.io/generation,resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: karmada.io/managed,propagationpolicy.karmada.io/permanent-id,resourcebinding.karmada.io/permanent-id,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: bf7a0880-8e99-4517-b8df-8a11257e05c2
    work.karmada.io/conflict-resolution: abort
    work.karmada.io/name: web-5dcff688b9
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-31T01:02:33Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 60323444-c6d8-4c99-8f98-4b97cc53ec6a
    resourcebinding.karmada.io/permanent-id: 1068b87e-31cd-4be7-9632-3fc1f5ba4302
    work.karmada.io/permanent-id: 4bf2db3e-f0d2-4801-9375-738a7c628837
  managedFields:
  - apiVersion: gateway.networking.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:cert-manager.io/cluster-issuer: {}
          f:propagationpolicy.karmada.io/name: {}
          f:propagationpolicy.karmada.io/namespace: {}
          f:resourcebinding.karmada.io/name: {}
          f:resourcebinding.karmada.io/namespace: {}
          f:resourcetemplate.karmada.io/generation: {}
          f:resourcetemplate.karmada.io/managed-annotations: {}
          f:resourcetemplate.karmada.io/managed-labels: {}
          f:resourcetemplate.karmada.io/uid: {}
          f:work.karmada.io/conflict-resolution: {}
          f:work.karmada.io/name: {}
          f:work.karmada.io/namespace: {}
        f:labels:
          .: {}
          f:karmada.io/managed: {}
          f:propagationpolicy.karmada.io/permanent-id: {}
          f:resourcebinding.karmada.io/permanent-id: {}
          f:work.karmada.io/permanent-id: {}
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
    manager: karmada-controller-manager
    operation: Update
    time: "2026-12-31T01:02:33Z"
  name: web
  namespace: blog
  uid: ab599979-b391-4d1c-baa2-3cc17c365439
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
  annotations:
    cert-manager.io/cluster-issuer: acme
    propagationpolicy.karmada.io/name: web
    propagationpolicy.karmada.io/namespace: shop
    resourcebinding.karmada.io/name: web-gateway
    resourcebinding.karmada.io/namespace: shop
    resourcetemplate.karmada.io/generation: "1"
    resourcetemplate.karmada.io/managed-annotations: cert-manager.io/cluster-issuer,propagationpolicy.karmada.io/name,propagationpolicy.karmada.io/namespace,resourcebinding.karmada.io/name,resourcebinding.karmada.io/namespace,resourcetemplate.karmada.io/generation,resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: karmada.io/managed,propagationpolicy.karmada.io/permanent-id,resourcebinding.karmada.io/permanent-id,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: fdd3b456-411f-43ae-a059-f906ab2f68fd
    work.karmada.io/conflict-resolution: abort
    work.karmada.io/name: web-74d9656f65
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-31T01:02:39Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
    resourcebinding.karmada.io/permanent-id: 00a17e06-752a-440f-8499-fdece81610f9
    work.karmada.io/permanent-id: 4ce225c3-34fb-4dee-b92c-caef13d4105a
  managedFields:
  - apiVersion: gateway.networking.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:cert-manager.io/cluster-issuer: {}
          f:propagationpolicy.karmada.io/name: {}
          f:propagationpolicy.karmada.io/namespace: {}
          f:resourcebinding.karmada.io/name: {}
          f:resourcebinding.karmada.io/namespace: {}
          f:resourcetemplate.karmada.io/generation: {}
          f:resourcetemplate.karmada.io/managed-annotations: {}
          f:resourcetemplate.karmada.io/managed-labels: {}
          f:resourcetemplate.karmada.io/uid: {}
          f:work.karmada.io/conflict-resolution: {}
          f:work.karmada.io/name: {}
          f:work.karmada.io/namespace: {}
        f:labels:
          .: {}
          f:karmada.io/managed: {}
          f:propagationpolicy.karmada.io/permanent-id: {}
          f:resourcebinding.karmada.io/permanent-id: {}
          f:work.karmada.io/permanent-id: {}
      f:spec:
        .: {}
        f:gatewayClassName: {}
        f:listeners:
          .: {}
          k:{"name":"moved"}:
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
          k:{"name":"shop"}:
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
          k:{"name":"typo"}:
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
    manager: karmada-controller-manager
    operation: Update
    time: "2026-12-31T01:02:39Z"
  name: web
  namespace: shop
  uid: c6f78512-4bd5-4c7e-b30c-27849c6e6c3e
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
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  creationTimestamp: "2026-12-31T01:02:36Z"
  generateName: cm-acme-http-solver-
  generation: 1
  labels:
    acme.cert-manager.io/http-domain: "881722924"
    acme.cert-manager.io/http-token: "716705287"
    acme.cert-manager.io/http01-solver: "true"
  name: cm-acme-http-solver-jn2fn
  namespace: blog
  ownerReferences:
  - apiVersion: acme.cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Challenge
    name: blog-example-com-1-2151597408-807208934
    uid: 89d0ad8c-e504-486d-83d5-cce761ae155d
  uid: 5526ec89-90bf-4ff0-bbcb-02a5a4b36802
spec:
  hostnames:
  - blog.example.com
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: public
    namespace: edge
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: web
    namespace: blog
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: cm-acme-http-solver-gxv82
      namespace: blog
      port: 8089
      weight: 1
    matches:
    - path:
        type: Exact
        value: /.well-known/acme-challenge/TOKEN
status:
  parents: null
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  creationTimestamp: "2026-12-31T01:02:46Z"
  generateName: cm-acme-http-solver-
  generation: 1
  labels:
    acme.cert-manager.io/http-domain: "903284290"
    acme.cert-manager.io/http-token: "838274494"
    acme.cert-manager.io/http01-solver: "true"
  name: cm-acme-http-solver-cxnkf
  namespace: shop
  ownerReferences:
  - apiVersion: acme.cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Challenge
    name: shop-example-com-1-3192323644-1547740517
    uid: bed920eb-f8cc-4838-9751-fc23a2c6f2b5
  uid: 323c0007-b4b0-49f8-b291-e0ae1b275763
spec:
  hostnames:
  - shop.example.com
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: public
    namespace: edge
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: web
    namespace: shop
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: cm-acme-http-solver-chf6l
      namespace: shop
      port: 8089
      weight: 1
    matches:
    - path:
        type: Exact
        value: /.well-known/acme-challenge/TOKEN
status:
  parents: null
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  creationTimestamp: "2026-12-31T01:02:45Z"
  generateName: cm-acme-http-solver-
  generation: 1
  labels:
    acme.cert-manager.io/http-domain: "1014957731"
    acme.cert-manager.io/http-token: "1379602301"
    acme.cert-manager.io/http01-solver: "true"
  name: cm-acme-http-solver-wbdsd
  namespace: shop
  ownerReferences:
  - apiVersion: acme.cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Challenge
    name: moved-example-com-1-4231896213-2083723665
    uid: 39805ae0-ff8d-46ab-b456-d4eb90a5e50e
  uid: 27674742-39b5-4fad-a814-4a3e82da4989
spec:
  hostnames:
  - moved.example.com
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: public
    namespace: edge
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: web
    namespace: shop
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: cm-acme-http-solver-dhv9w
      namespace: shop
      port: 8089
      weight: 1
    matches:
    - path:
        type: Exact
        value: /.well-known/acme-challenge/TOKEN
status:
  parents: null
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  creationTimestamp: "2026-12-31T01:02:47Z"
  generateName: cm-acme-http-solver-
  generation: 1
  labels:
    acme.cert-manager.io/http-domain: "921110100"
    acme.cert-manager.io/http-token: "1010175550"
    acme.cert-manager.io/http01-solver: "true"
  name: cm-acme-http-solver-wltff
  namespace: shop
  ownerReferences:
  - apiVersion: acme.cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Challenge
    name: typo-example-com-1-2772488330-1694601260
    uid: 4d3259fd-a11f-4f0a-b75a-2f9409c2cce0
  uid: da63b43b-2de0-4113-8efa-b4ef2024d05c
spec:
  hostnames:
  - typo.example.com
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: public
    namespace: edge
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: web
    namespace: shop
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: cm-acme-http-solver-jnxr5
      namespace: shop
      port: 8089
      weight: 1
    matches:
    - path:
        type: Exact
        value: /.well-known/acme-challenge/TOKEN
status:
  parents: null
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    resourcetemplate.karmada.io/managed-annotations: resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: karmada.io/managed,kubernetes.io/metadata.name,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: 2cf250e2-134f-47a5-85d7-6a5104531782
    work.karmada.io/name: blog-5658879447
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-31T01:02:32Z"
  labels:
    karmada.io/managed: "true"
    kubernetes.io/metadata.name: blog
    work.karmada.io/permanent-id: 6dd48763-8415-4db3-b558-f27439677f3c
  name: blog
  uid: 238b6680-50c2-4178-af57-947c9228bdb0
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-31T01:02:09Z"
  labels:
    kubernetes.io/metadata.name: cert-manager
    namespace.karmada.io/skip-auto-propagation: "true"
  name: cert-manager
  uid: d3385bfc-79d8-4308-bc8c-578b419a38f1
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
    kubernetes.io/metadata.name: default
  name: default
  uid: 92d96b06-a587-416d-9c14-d61cb8aef9b6
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    resourcetemplate.karmada.io/managed-annotations: resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: karmada.io/managed,kubernetes.io/metadata.name,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: 743b2c75-dbfa-4031-aa35-571612dc5882
    work.karmada.io/name: edge-7b7bcfcb58
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-31T01:02:30Z"
  labels:
    karmada.io/managed: "true"
    kubernetes.io/metadata.name: edge
    work.karmada.io/permanent-id: 024049fa-acf1-4324-b3e9-954192e445a4
  name: edge
  uid: 85622f12-338d-4fbc-990d-fceb7f0b31ce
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
    kubernetes.io/metadata.name: karmada-cluster
    namespace.karmada.io/skip-auto-propagation: "true"
  name: karmada-cluster
  uid: 22625f3b-ab67-4b6c-8c3c-1724e986f1a1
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
    kubernetes.io/metadata.name: kube-node-lease
  name: kube-node-lease
  uid: 079cac75-ed3e-4968-b139-d08fc23bc079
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
    kubernetes.io/metadata.name: kube-public
  name: kube-public
  uid: b84f1334-f3bd-47fd-8731-1a8996344e06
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
  uid: 6d9086dd-cdfd-425c-bbf3-0bf1bbfc8a20
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    resourcetemplate.karmada.io/managed-annotations: resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: karmada.io/managed,kubernetes.io/metadata.name,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: 0bab10eb-aa62-4aa8-8368-65c954f14a4c
    work.karmada.io/name: shop-55c4c4674c
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-31T01:02:37Z"
  labels:
    karmada.io/managed: "true"
    kubernetes.io/metadata.name: shop
    work.karmada.io/permanent-id: d26fe4f8-3681-44ef-84e1-a7b7ba18c1eb
  name: shop
  uid: b1825363-64b2-4ad9-8f6c-2b14b092bf4a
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
    cert-manager.io/private-key-secret-name: blog-example-com-mjmtd
  creationTimestamp: "2026-12-31T01:02:35Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 60323444-c6d8-4c99-8f98-4b97cc53ec6a
    resourcebinding.karmada.io/permanent-id: 1068b87e-31cd-4be7-9632-3fc1f5ba4302
    work.karmada.io/permanent-id: 4bf2db3e-f0d2-4801-9375-738a7c628837
  name: blog-example-com-1-2151597408
  namespace: blog
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: CertificateRequest
    name: blog-example-com-1
    uid: ae0db859-3976-4096-acf5-2c2128d7b4ac
  uid: 5550384d-1ecb-415a-b378-83888b1742fc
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
    url: https://127.0.0.1:38593/authZ/W8kZ-uQDQdPVV3Yv0_4KOhISqMunKUkdkmONQCVvO2c
    wildcard: false
  finalizeURL: https://127.0.0.1:38593/finalize-order/6UOVSsaj7woxXQHBKndVG0bggsw07lMW3PUAgOrPwS0
  state: pending
  url: https://127.0.0.1:38593/my-order/6UOVSsaj7woxXQHBKndVG0bggsw07lMW3PUAgOrPwS0
---
apiVersion: acme.cert-manager.io/v1
kind: Order
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
    cert-manager.io/certificate-name: moved-example-com
    cert-manager.io/certificate-revision: "1"
    cert-manager.io/private-key-secret-name: moved-example-com-fw79g
  creationTimestamp: "2026-12-31T01:02:42Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
    resourcebinding.karmada.io/permanent-id: 00a17e06-752a-440f-8499-fdece81610f9
    work.karmada.io/permanent-id: 4ce225c3-34fb-4dee-b92c-caef13d4105a
  name: moved-example-com-1-4231896213
  namespace: shop
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: CertificateRequest
    name: moved-example-com-1
    uid: 4d892878-b237-4d59-92b8-f33b0ccfee26
  uid: e8fd37eb-3b8f-46b6-a871-6923a29b060e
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
    url: https://127.0.0.1:38593/authZ/LJaIEG4amAgvQCNRJ_ivQ9Vqbd-7xkHqPeUytGql6do
    wildcard: false
  finalizeURL: https://127.0.0.1:38593/finalize-order/Ep31TpVd0df-hizTRfjyFAOO0gIjB--2D7PofFCi5z0
  state: pending
  url: https://127.0.0.1:38593/my-order/Ep31TpVd0df-hizTRfjyFAOO0gIjB--2D7PofFCi5z0
---
apiVersion: acme.cert-manager.io/v1
kind: Order
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
    cert-manager.io/certificate-name: shop-example-com
    cert-manager.io/certificate-revision: "1"
    cert-manager.io/private-key-secret-name: shop-example-com-swts5
  creationTimestamp: "2026-12-31T01:02:43Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
    resourcebinding.karmada.io/permanent-id: 00a17e06-752a-440f-8499-fdece81610f9
    work.karmada.io/permanent-id: 4ce225c3-34fb-4dee-b92c-caef13d4105a
  name: shop-example-com-1-3192323644
  namespace: shop
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: CertificateRequest
    name: shop-example-com-1
    uid: 64fad6a7-4457-4819-96a5-75ee3bdb3ba1
  uid: e9fe7a2c-b3ea-4f2d-b4de-38c5fd1b4c1d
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
    url: https://127.0.0.1:38593/authZ/sHvMV4j_4u_HrDK_8ojcLt1ZL7e0KAPEg18bX5k_wRU
    wildcard: false
  finalizeURL: https://127.0.0.1:38593/finalize-order/s477v0ofDCNf4RUafrbAfr_fiOgH8edUgrIAOdgI6Zk
  state: pending
  url: https://127.0.0.1:38593/my-order/s477v0ofDCNf4RUafrbAfr_fiOgH8edUgrIAOdgI6Zk
---
apiVersion: acme.cert-manager.io/v1
kind: Order
metadata:
  annotations:
    acme.cert-manager.io/http01-parentrefkind: Gateway
    acme.cert-manager.io/http01-parentrefname: web
    cert-manager.io/certificate-name: typo-example-com
    cert-manager.io/certificate-revision: "1"
    cert-manager.io/private-key-secret-name: typo-example-com-b4gxz
  creationTimestamp: "2026-12-31T01:02:44Z"
  generation: 1
  labels:
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
    resourcebinding.karmada.io/permanent-id: 00a17e06-752a-440f-8499-fdece81610f9
    work.karmada.io/permanent-id: 4ce225c3-34fb-4dee-b92c-caef13d4105a
  name: typo-example-com-1-2772488330
  namespace: shop
  ownerReferences:
  - apiVersion: cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: CertificateRequest
    name: typo-example-com-1
    uid: 82481782-4de4-4a01-bd1f-b5c488e0fd4b
  uid: cb606385-1d60-48ff-bccd-667987abc68e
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
    url: https://127.0.0.1:38593/authZ/BlWtIYytjeD2GQqlCh1DjsMxaquH536z6Kjk-RdY7uo
    wildcard: false
  finalizeURL: https://127.0.0.1:38593/finalize-order/uUbum2oywbgITw0Q0RBtvyQ-vAMpOdxscT3MDWYW2h8
  state: pending
  url: https://127.0.0.1:38593/my-order/uUbum2oywbgITw0Q0RBtvyQ-vAMpOdxscT3MDWYW2h8
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
    sidecar.istio.io/inject: redacted
  creationTimestamp: "2026-12-31T01:02:36Z"
  generateName: cm-acme-http-solver-
  generation: 1
  labels:
    acme.cert-manager.io/http-domain: "881722924"
    acme.cert-manager.io/http-token: "716705287"
    acme.cert-manager.io/http01-solver: "true"
  name: cm-acme-http-solver-vr2xx
  namespace: blog
  ownerReferences:
  - apiVersion: acme.cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Challenge
    name: blog-example-com-1-2151597408-807208934
    uid: 89d0ad8c-e504-486d-83d5-cce761ae155d
  uid: ddd861be-8c20-44a9-838b-0acd42778731
spec:
  containers:
  - args:
    - --listen-port=redacted
    - --domain=redacted
    - --token=redacted
    - --key=redacted
    image: cert-manager-acmesolver
    name: acmesolver
    resources: {}
status:
  phase: Pending
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
    sidecar.istio.io/inject: redacted
  creationTimestamp: "2026-12-31T01:02:46Z"
  generateName: cm-acme-http-solver-
  generation: 1
  labels:
    acme.cert-manager.io/http-domain: "903284290"
    acme.cert-manager.io/http-token: "838274494"
    acme.cert-manager.io/http01-solver: "true"
  name: cm-acme-http-solver-244v7
  namespace: shop
  ownerReferences:
  - apiVersion: acme.cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Challenge
    name: shop-example-com-1-3192323644-1547740517
    uid: bed920eb-f8cc-4838-9751-fc23a2c6f2b5
  uid: a56962c0-43a3-49af-9df5-4885c5782cb4
spec:
  containers:
  - args:
    - --listen-port=redacted
    - --domain=redacted
    - --token=redacted
    - --key=redacted
    image: cert-manager-acmesolver
    name: acmesolver
    resources: {}
status:
  phase: Pending
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
    sidecar.istio.io/inject: redacted
  creationTimestamp: "2026-12-31T01:02:45Z"
  generateName: cm-acme-http-solver-
  generation: 1
  labels:
    acme.cert-manager.io/http-domain: "1014957731"
    acme.cert-manager.io/http-token: "1379602301"
    acme.cert-manager.io/http01-solver: "true"
  name: cm-acme-http-solver-426pj
  namespace: shop
  ownerReferences:
  - apiVersion: acme.cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Challenge
    name: moved-example-com-1-4231896213-2083723665
    uid: 39805ae0-ff8d-46ab-b456-d4eb90a5e50e
  uid: c951cb9e-26b1-488c-8d57-6feb70f4ee43
spec:
  containers:
  - args:
    - --listen-port=redacted
    - --domain=redacted
    - --token=redacted
    - --key=redacted
    image: cert-manager-acmesolver
    name: acmesolver
    resources: {}
status:
  phase: Pending
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
    sidecar.istio.io/inject: redacted
  creationTimestamp: "2026-12-31T01:02:46Z"
  generateName: cm-acme-http-solver-
  generation: 1
  labels:
    acme.cert-manager.io/http-domain: "921110100"
    acme.cert-manager.io/http-token: "1010175550"
    acme.cert-manager.io/http01-solver: "true"
  name: cm-acme-http-solver-8z4jl
  namespace: shop
  ownerReferences:
  - apiVersion: acme.cert-manager.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: Challenge
    name: typo-example-com-1-2772488330-1694601260
    uid: 4d3259fd-a11f-4f0a-b75a-2f9409c2cce0
  uid: 32ee14cb-8449-4723-b58b-0d3d5bf7c183
spec:
  containers:
  - args:
    - --listen-port=redacted
    - --domain=redacted
    - --token=redacted
    - --key=redacted
    image: cert-manager-acmesolver
    name: acmesolver
    resources: {}
status:
  phase: Pending
  qosClass: Burstable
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
    resourcebinding.karmada.io/name: blog-example-com-secret
    resourcebinding.karmada.io/namespace: blog
    resourcetemplate.karmada.io/managed-annotations: cert-manager.io/alt-names,cert-manager.io/certificate-name,cert-manager.io/common-name,cert-manager.io/ip-sans,cert-manager.io/issuer-group,cert-manager.io/issuer-kind,cert-manager.io/issuer-name,cert-manager.io/uri-sans,propagationpolicy.karmada.io/name,propagationpolicy.karmada.io/namespace,resourcebinding.karmada.io/name,resourcebinding.karmada.io/namespace,resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: controller.cert-manager.io/fao,karmada.io/managed,propagationpolicy.karmada.io/permanent-id,resourcebinding.karmada.io/permanent-id,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: 436ac175-a46e-4036-a252-75ac73be741c
    work.karmada.io/conflict-resolution: abort
    work.karmada.io/name: blog-example-com-55656ff6b6
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-31T01:02:48Z"
  labels:
    controller.cert-manager.io/fao: "true"
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 5c1a08a9-0065-4d94-9642-fc89aeb543f0
    resourcebinding.karmada.io/permanent-id: 24eac05c-333d-4871-ba49-e8f5e5244239
    work.karmada.io/permanent-id: e223459b-f001-404d-8ea4-9a6a8ff29a07
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:tls.crt: {}
        f:tls.key: {}
      f:metadata:
        f:annotations:
          .: {}
          f:cert-manager.io/alt-names: {}
          f:cert-manager.io/certificate-name: {}
          f:cert-manager.io/common-name: {}
          f:cert-manager.io/ip-sans: {}
          f:cert-manager.io/issuer-group: {}
          f:cert-manager.io/issuer-kind: {}
          f:cert-manager.io/issuer-name: {}
          f:cert-manager.io/uri-sans: {}
          f:propagationpolicy.karmada.io/name: {}
          f:propagationpolicy.karmada.io/namespace: {}
          f:resourcebinding.karmada.io/name: {}
          f:resourcebinding.karmada.io/namespace: {}
          f:resourcetemplate.karmada.io/managed-annotations: {}
          f:resourcetemplate.karmada.io/managed-labels: {}
          f:resourcetemplate.karmada.io/uid: {}
          f:work.karmada.io/conflict-resolution: {}
          f:work.karmada.io/name: {}
          f:work.karmada.io/namespace: {}
        f:labels:
          .: {}
          f:controller.cert-manager.io/fao: {}
          f:karmada.io/managed: {}
          f:propagationpolicy.karmada.io/permanent-id: {}
          f:resourcebinding.karmada.io/permanent-id: {}
          f:work.karmada.io/permanent-id: {}
      f:type: {}
    manager: karmada-controller-manager
    operation: Update
    time: "2026-12-31T01:02:48Z"
  name: blog-example-com
  namespace: blog
  uid: fe322d9d-27e3-41e1-a825-59a5b7f48d5c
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
    resourcebinding.karmada.io/name: shop-example-com-secret
    resourcebinding.karmada.io/namespace: shop
    resourcetemplate.karmada.io/managed-annotations: cert-manager.io/alt-names,cert-manager.io/certificate-name,cert-manager.io/common-name,cert-manager.io/ip-sans,cert-manager.io/issuer-group,cert-manager.io/issuer-kind,cert-manager.io/issuer-name,cert-manager.io/uri-sans,propagationpolicy.karmada.io/name,propagationpolicy.karmada.io/namespace,resourcebinding.karmada.io/name,resourcebinding.karmada.io/namespace,resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,resourcetemplate.karmada.io/uid,work.karmada.io/conflict-resolution,work.karmada.io/name,work.karmada.io/namespace
    resourcetemplate.karmada.io/managed-labels: controller.cert-manager.io/fao,karmada.io/managed,propagationpolicy.karmada.io/permanent-id,resourcebinding.karmada.io/permanent-id,work.karmada.io/permanent-id
    resourcetemplate.karmada.io/uid: ab1c184b-0b8e-43de-931b-d019f884127c
    work.karmada.io/conflict-resolution: abort
    work.karmada.io/name: shop-example-com-6997bf484b
    work.karmada.io/namespace: karmada-es-member1
  creationTimestamp: "2026-12-31T01:02:56Z"
  labels:
    controller.cert-manager.io/fao: "true"
    karmada.io/managed: "true"
    propagationpolicy.karmada.io/permanent-id: 9aa77129-8ca3-4a29-a189-95be4e9c01ca
    resourcebinding.karmada.io/permanent-id: 5e45df8c-b802-419f-9376-46ac4a24719f
    work.karmada.io/permanent-id: 8a4f8b12-643d-4f8d-8632-bdba2ef37559
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:tls.crt: {}
        f:tls.key: {}
      f:metadata:
        f:annotations:
          .: {}
          f:cert-manager.io/alt-names: {}
          f:cert-manager.io/certificate-name: {}
          f:cert-manager.io/common-name: {}
          f:cert-manager.io/ip-sans: {}
          f:cert-manager.io/issuer-group: {}
          f:cert-manager.io/issuer-kind: {}
          f:cert-manager.io/issuer-name: {}
          f:cert-manager.io/uri-sans: {}
          f:propagationpolicy.karmada.io/name: {}
          f:propagationpolicy.karmada.io/namespace: {}
          f:resourcebinding.karmada.io/name: {}
          f:resourcebinding.karmada.io/namespace: {}
          f:resourcetemplate.karmada.io/managed-annotations: {}
          f:resourcetemplate.karmada.io/managed-labels: {}
          f:resourcetemplate.karmada.io/uid: {}
          f:work.karmada.io/conflict-resolution: {}
          f:work.karmada.io/name: {}
          f:work.karmada.io/namespace: {}
        f:labels:
          .: {}
          f:controller.cert-manager.io/fao: {}
          f:karmada.io/managed: {}
          f:propagationpolicy.karmada.io/permanent-id: {}
          f:resourcebinding.karmada.io/permanent-id: {}
          f:work.karmada.io/permanent-id: {}
      f:type: {}
    manager: karmada-controller-manager
    operation: Update
    time: "2026-12-31T01:02:56Z"
  name: shop-example-com
  namespace: shop
  uid: 312dc362-cc23-489c-bb6e-73c7241c012c
type: kubernetes.io/tls
