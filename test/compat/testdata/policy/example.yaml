version: 1
topology:
  mode: audit
  controlPlaneIssuers: [ClusterIssuer/acme]
preflight:
  mode: audit
