annotations:
  acme.cert-manager.io/http01-parentrefkind: Gateway
  acme.cert-manager.io/http01-parentrefname: web
  certfence.io/preflight: Fail
  certfence.io/preflight-detail: '{"names":[{"name":"released.example.com","verdict":"Fail","reason":"PointsElsewhere","message":"released.example.com
    resolves to 198.51.100.7, which is not at the edge; change the A record of released.example.com
    to point at 192.0.2.10"}]}'
  certfence.io/preflight-reason: PointsElsewhere
orderDenial: 'admission webhook "validate.certfence.io" denied the request: PointsElsewhere:
  certfence keeps this Order from the CA; the Events of Certificate "released-example-com"
  say what to change'
