package attempt

import (
	"cmp"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/certfence/certfence/policy/issuance"
	"github.com/certfence/certfence/policy/preflight"
)

// Order is what cert-manager would ask of the CA. The attempt must have an ACME issuer.
func (a *Attempt) Order() preflight.Order {
	order := preflight.Order{Directory: a.Issuer.GetSpec().ACME.Server, Names: make([]preflight.Name, len(a.Names))}
	if account := a.Issuer.GetStatus().ACME; account != nil {
		order.Account = account.URI
	}
	for i, name := range a.Names {
		ordered := preflight.Name{Value: name.Value, Unsolvable: name.Unsolvable}
		switch {
		case name.Solver == nil:
		case name.Solver.HTTP01 == nil:
			ordered.Method = preflight.DNS01
		default:
			ordered.Method, ordered.GatewayAddresses = preflight.HTTP01, a.statusAddresses(name)
		}
		order.Names[i] = ordered
	}
	return order
}

// statusAddresses stand in for an edge that is not configured, or is given only as ranges.
// They never cause a Fail, so objects that cannot be read are simply left out.
func (a *Attempt) statusAddresses(name issuance.Identifier) (addresses []string) {
	edge := a.CA.Edge(a.Policy.Preflight)
	if len(edge.Hostnames) > 0 || slices.ContainsFunc(edge.Addresses, issuance.IsIP) {
		return nil
	}
	hosts := []*issuance.Host{issuance.OwnerOf(a.Certificate, a.Cluster)}
	for _, parent := range name.Parents.Effective {
		if parent.Supported() {
			hosts = append(hosts, a.findHost(parent))
		}
	}
	for _, host := range hosts {
		if host != nil && host.Gateway != nil {
			for _, address := range host.Gateway.Status.Addresses {
				addresses = append(addresses, address.Value)
			}
		}
	}

	ingresses := []*networkingv1.Ingress{a.OwnerIngress()}
	if solver := a.IngressSolver(name); solver != nil {
		edited, _ := a.Cluster.Ingress(a.Certificate.Namespace, solver.Name)
		ingresses = append(ingresses, edited)
	}
	for _, ingress := range ingresses {
		if ingress != nil {
			for _, address := range ingress.Status.LoadBalancer.Ingress {
				addresses = append(addresses, cmp.Or(address.IP, address.Hostname))
			}
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}
