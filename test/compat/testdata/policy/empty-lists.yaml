topology: {controlPlaneIssuers: [], redirect: {issuer: {name: own}}}
preflight:
  edge: {}
  authorities: [{directory: "https://ca.example.net/directory"}]
exemptions: [{until: 2030-01-31}]
