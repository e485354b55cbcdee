package diagnose

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/preflight"
	"github.com/certfence/certfence/policy/resolver"
)

// maxSample bounds the Certificates, and the load balancers' hostnames, that are looked up in one cluster.
const maxSample = 200

// EdgeEvidence is what one cluster shows of the edge, where its policy does not say.
type EdgeEvidence struct {
	// published are the public addresses of its Gateways and Ingresses.
	published []netip.Addr
	// sample has Certificates that passed an HTTP-01 challenge, each with where one of its names leads now.
	sample map[types.NamespacedName][]netip.Addr
}

// An Edge is the addresses where the fleet seems to answer challenges.
// It is a guess, so no message tells anyone to point a name at it.
type Edge policy.Ranges

// String lists the first few addresses.
func (e Edge) String() string { return finding.Abridge(e, 4) }

// InferEdge combines the clusters' evidence. A name may have moved since it was issued, so an address is the
// edge's only if it is published, or most sampled Certificates resolve to it, or a tenth do across three namespaces.
func InferEdge(evidence []EdgeEvidence) Edge {
	edge, sample := sets.New[string](), map[types.NamespacedName][]netip.Addr{}
	for _, e := range evidence {
		for _, addr := range e.published {
			edge.Insert(addr.String())
		}
		maps.Copy(sample, e.sample)
	}
	namespaces := map[netip.Addr][]string{}
	for cert, addresses := range sample {
		for _, addr := range addresses {
			namespaces[addr] = append(namespaces[addr], cert.Namespace)
		}
	}
	nothingPublished := edge.Len() == 0
	for addr, of := range namespaces {
		majority := len(of)*2 > len(sample) && (len(of) > 1 || nothingPublished)
		if majority || (len(of)*10 >= len(sample) && sets.New(of...).Len() >= 3) {
			edge.Insert(addr.String())
		}
	}
	return sets.List(edge)
}

// uncompared are names that the preflight could not compare with an edge, and what it takes to run it again.
type uncompared struct {
	orders   []preflight.Order
	resolver *resolver.Resolver
	policy   *policy.Policy
}

func (p *Pass) uncomparedIn(checks *Checks) *uncompared {
	var orders []preflight.Order
	for _, name := range checks.Preflight.Names {
		if name.Reason == finding.EdgeUnknown && !p.Policy.Preflight.Edge.Configured() {
			if order, found := checks.OrderOf(name.Name); found {
				orders = append(orders, order)
			}
		}
	}
	if orders == nil {
		return nil
	}
	return &uncompared{orders, p.Resolver, p.Policy}
}

// Recheck runs the preflight again, against this edge, for the names that were skipped because none is
// configured. It returns the diagnosis with those findings, and the findings by themselves.
func (e Edge) Recheck(ctx context.Context, d Diagnosis) (_ Diagnosis, found []Cause) {
	if d.uncompared == nil || len(e) == 0 {
		return d, nil
	}
	settings := d.uncompared.policy.Preflight
	settings.Edge.Addresses = policy.Ranges(e)
	for _, order := range d.uncompared.orders {
		name := order.Names[0].Value
		f := againstInferredEdge(name, d.uncompared.resolver.Trace(ctx, order, settings))
		if !f.Found() {
			continue
		}
		if d.settled {
			f = f.Likely() // no failed attempt confirms it
		}
		cause := NewCause(FromPreflight, name, f)
		cause.Inferred = true
		found = append(found, cause)
		d.causes = slices.DeleteFunc(slices.Clone(d.causes), func(c Cause) bool {
			return c.Reason == finding.EdgeUnknown && c.Name == name
		})
		if f.Verdict != finding.Pass {
			d.causes = append(d.causes, cause)
		}
	}
	return d, found
}

// againstInferredEdge words the preflight's result without the record to set, which would be a guess.
func againstInferredEdge(name string, traces []preflight.Trace) finding.Finding {
	if len(traces) == 0 {
		return finding.Finding{}
	}
	elsewhere := showAddresses(addressesIn(traces, preflight.PlaceElsewhere))
	switch reason := traces[0].AddressFinding.Reason; reason {
	case finding.AtEdge:
		return reason.Because("%s leads to the inferred edge", name)
	case finding.PartlyElsewhere:
		return reason.Because("%s also resolves to %s, which is not at the inferred edge; remove that record",
			name, elsewhere)
	case finding.PointsElsewhere:
		return reason.Because("%s resolves to %s, which is not at the inferred edge; point it at the platform",
			name, elsewhere)
	default:
		return finding.Finding{}
	}
}

func addressesIn(traces []preflight.Trace, places ...preflight.Place) (addresses []netip.Addr) {
	for _, trace := range traces {
		for _, address := range trace.Addresses {
			if slices.Contains(places, address.Place) && !slices.Contains(addresses, address.Addr) {
				addresses = append(addresses, address.Addr)
			}
		}
	}
	return addresses
}

// EdgeEvidence looks at the whole cluster, whatever namespace is reported on.
func (p *Pass) EdgeEvidence() EdgeEvidence {
	if p.Policy.Preflight.Edge.Configured() {
		return EdgeEvidence{}
	}
	evidence := EdgeEvidence{published: p.publishedAddresses(), sample: map[types.NamespacedName][]netip.Addr{}}
	sample := sampleOf(slices.DeleteFunc(cluster.List[*cmapi.Certificate](p.View(), ""),
		func(cert *cmapi.Certificate) bool { return !certmanager.Serving(cert, p.Now) }))
	for i, addresses := range each(p.ctx, sample, p.solvedAt) {
		if len(addresses) > 0 {
			evidence.sample[types.NamespacedName{Namespace: sample[i].Namespace, Name: sample[i].Name}] = addresses
		}
	}
	return evidence
}

// sampleOf returns at most maxSample items, evenly spaced.
func sampleOf[T any](items []T) (sample []T) {
	for chunk := range slices.Chunk(items, len(items)/maxSample+1) {
		sample = append(sample, chunk[0])
	}
	return sample
}

// solvedAt returns the addresses of the Certificate's first name that is solved by HTTP-01.
// It leaves out those that the CA would not dial, and those of proxies.
func (p *Pass) solvedAt(cert *cmapi.Certificate) []netip.Addr {
	issuer, _ := certmanager.ACMEIssuer(cert, p.View())
	if issuer == nil {
		return nil
	}
	for _, name := range certmanager.Names(cert) {
		if solver, _ := certmanager.PickSolver(cert, issuer, name); solver != nil && solver.HTTP01 != nil {
			order := preflight.Order{
				Directory: issuer.GetSpec().ACME.Server,
				Names:     []preflight.Name{{Value: name, Method: preflight.HTTP01}},
			}
			return addressesIn(p.Trace(order), preflight.PlaceEdge, preflight.PlaceElsewhere)
		}
	}
	return nil
}

// publishedAddresses returns the addresses in the status of Gateways and Ingresses. It leaves out
// private ones, which say nothing of what the world sees, and a solver's own load balancer.
func (p *Pass) publishedAddresses() []netip.Addr {
	published := sets.New[string]()
	for _, gateway := range cluster.List[*gwapi.Gateway](p.View(), "") {
		published.Insert(gatewayAddresses(gateway)...)
	}
	for _, ingress := range cluster.List[*networkingv1.Ingress](p.View(), "") {
		if ingress.Labels[cmacme.SolverIdentificationLabelKey] != "true" {
			published.Insert(ingressAddresses(ingress)...)
		}
	}
	all := sets.List(published)
	hostnames := sampleOf(slices.DeleteFunc(slices.Clone(all), certmanager.IsIP))
	literal := slices.DeleteFunc(all, func(address string) bool { return !certmanager.IsIP(address) })
	addresses := slices.Concat(each(p.ctx, slices.Concat(literal, hostnames), func(address string) []netip.Addr {
		return p.lookUpAddresses(address, "").addresses
	})...)
	return slices.DeleteFunc(addresses, func(addr netip.Addr) bool { return !isPublic(addr) })
}

func gatewayAddresses(gateway *gwapi.Gateway) (addresses []string) {
	for _, address := range gateway.Status.Addresses {
		addresses = append(addresses, canonical(address.Value))
	}
	return addresses
}

func ingressAddresses(ingress *networkingv1.Ingress) (addresses []string) {
	for _, balancer := range ingress.Status.LoadBalancer.Ingress {
		for _, address := range []string{balancer.IP, balancer.Hostname} {
			if address != "" {
				addresses = append(addresses, canonical(address))
			}
		}
	}
	return addresses
}

func canonical(address string) string { return strings.ToLower(strings.TrimSuffix(address, ".")) }
