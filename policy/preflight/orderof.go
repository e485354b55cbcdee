package preflight

import (
	"cmp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"

	"github.com/certfence/certfence/policy/certmanager"
)

// orderOf is what cert-manager would ask of the CA. The attempt must have an ACME issuer.
func orderOf(a *certmanager.Attempt) Order {
	order := Order{Directory: a.Issuer.GetSpec().ACME.Server, Names: make([]Name, len(a.Names))}
	if account := a.Issuer.GetStatus().ACME; account != nil {
		order.Account = account.URI
	}
	own := ownHostnames(a)
	for i, name := range a.Names {
		ordered := Name{Value: name.Value, Unsolvable: name.Unsolvable}
		switch {
		case name.Solver == nil:
		case name.Solver.HTTP01 == nil:
			ordered.Method = DNS01
		default:
			ordered.Method, ordered.GatewayAddresses, ordered.OwnHostnames = HTTP01, statusAddresses(a, name), own
		}
		order.Names[i] = ordered
	}
	return order
}

// statusAddresses stand in for an edge that is not configured, or is given only as ranges.
// They never cause a Fail, so objects that cannot be read are simply left out.
func statusAddresses(a *certmanager.Attempt, name certmanager.Identifier) (addresses []string) {
	edge := a.CA.Edge(a.Policy.Preflight)
	if len(edge.Hostnames) > 0 || slices.ContainsFunc(edge.Addresses, certmanager.IsIP) {
		return nil
	}
	hosts := []*certmanager.Owner{a.Owner()}
	for _, parent := range name.Parents.Effective {
		if slices.Contains(name.Parents.OfIssuer, parent) || a.MayDescribe(parent) {
			hosts = append(hosts, parent.Find(a.Cluster))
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

// ownHostnames returns the names of the Certificate's owner that are below a suffix of the edge. The shortest
// comes first, since a platform may put further names, such as one for IPv6, below a Gateway's own.
func ownHostnames(a *certmanager.Attempt) (names []string) {
	suffixes := configuredEdge(a.CA.Edge(a.Policy.Preflight)).suffixes
	if len(suffixes) == 0 {
		return nil
	}
	if host := a.Owner(); host != nil && host.Gateway != nil {
		for _, address := range host.Gateway.Status.Addresses {
			names = append(names, canonical(address.Value))
		}
		for _, listener := range host.Listeners {
			names = append(names, string(ptr.Deref(listener.Hostname, "")))
		}
	}
	if ingress := a.OwnerIngress(); ingress != nil {
		for _, address := range ingress.Status.LoadBalancer.Ingress {
			names = append(names, canonical(address.Hostname))
		}
		for _, block := range ingress.Spec.TLS {
			names = append(names, block.Hosts...)
		}
	}
	names = filter(names, func(name string) bool { return isBelow(name, suffixes) && askable(name) })
	slices.SortStableFunc(names, func(x, y string) int { return strings.Count(x, ".") - strings.Count(y, ".") })
	return names
}
