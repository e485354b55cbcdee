# The missing-Gateway rule alone, as an OPA admission webhook would hold it.
package system

certificate := input.request.object

from_shim if certificate.metadata.managedFields[_].manager == "cert-manager-gateway-shim"

parents := [parent |
	some solver in data.clusterissuers[certificate.spec.issuerRef.name].spec.acme.solvers
	some parent in solver.http01.gatewayHTTPRoute.parentRefs
]

one_exists if {
	some parent in parents
	data.gateways[object.get(parent, "namespace", input.request.namespace)][parent.name]
}

response := {
	"uid": input.request.uid,
	"allowed": false,
	"status": {"message": sprintf("GatewayNotFound: the solver names %s, which this cluster does not have", [parents[0].name])},
} if {
	from_shim
	count(parents) > 0
	not one_exists
} else := {"uid": input.request.uid, "allowed": true}

main := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
