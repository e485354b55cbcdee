// Package preflight decides from DNS answers whether a CA will reach the edge
// for an order's names, and whether it may issue. It does no I/O and reads no
// clock: a Check puts its questions to Views, and evaluates the answers that they have so far.
package preflight

import (
	"github.com/certfence/certfence/policy/finding"
)

// A Method is an ACME challenge type.
type Method string

// The methods that cert-manager supports.
const (
	HTTP01 Method = "http-01"
	DNS01  Method = "dns-01"
)

// A Name is one identifier of an order.
type Name struct {
	// Value is a lower-cased DNS name, a wildcard or an IP address.
	Value string
	// Method is that of the name's solver, or empty if it has none.
	Method Method
	// Unsolvable says why Method is empty.
	Unsolvable finding.Finding
	// GatewayAddresses are the IP addresses and hostnames in the status of the solver's
	// and the owner's Gateways or Ingresses. They stand in for an unconfigured edge.
	GatewayAddresses []string
	// OwnHostnames are those of the tenant's Gateway or Ingress that are below a suffix of the edge, the best first.
	OwnHostnames []string
}

// An Order is what would be asked of a CA.
type Order struct {
	// Directory is the URL of the CA's ACME directory.
	Directory string
	// Account is the URI of the ACME account, or empty until it is registered.
	Account string
	Names   []Name
}
