version: 1
paused: true
topology:
  mode: enforce
  action: redirect
  scope: all
  ownerFallback: false
  controlPlaneIssuers: [ClusterIssuer/acme, Issuer/shop/acme, Issuer/*/acme]
  externallySolvedIssuers: [ClusterIssuer/external]
  redirect:
    gateway: {namespace: edge, name: public, sectionName: http}
preflight:
  mode: enforce
  resolvers: ["192.0.2.53:53", "[2001:db8::53]:53", "dns.example.net:53"]
  budget: 500ms
  holdRenewals: true
  edge:
    addresses: [192.0.2.8/29, "2001:db8:e::10"]
    hostnames: [edge.example.net]
    proxies: [198.51.100.192/26]
  authorities:
    - {directory: "https://ca.example.net/directory", public: true, caaIdentities: [ca.example.net]}
exemptions:
  - {namespaces: [shop], issuers: [ClusterIssuer/acme], hostnames: [shop.example.com], until: "2030-01-31T12:00:00Z", why: migration}
