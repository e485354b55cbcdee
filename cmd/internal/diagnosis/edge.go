package diagnosis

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

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/history"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/preflight"
)

const (
	// maxWitnesses bounds the Certificates of one cluster that are looked up to infer the edge.
	maxWitnesses = 200
	// A name may have moved since it was issued. So an address that most witnesses do not
	// share needs one in witnessShare of them, in as many namespaces as minNamespaces.
	witnessShare  = 10
	minNamespaces = 3
)

// EdgeEvidence is what one cluster shows of the edge, where its policy does not say.
type EdgeEvidence struct {
	// published are the public addresses and the hostnames in the status of Gateways and Ingresses.
	published sets.Set[string]
	// witnesses are Certificates that passed an HTTP-01 challenge, each with where one of its names leads now.
	witnesses map[types.NamespacedName][]netip.Addr
}

// An Edge is where the fleet seems to answer challenges.
// It is a guess, so no message tells anyone to point a name at it.
type Edge struct {
	places sets.Set[string]
	// hasAddress is false if only hostnames are known, whose addresses a name may share.
	hasAddress bool
}

// isConfigured reports whether a policy says where the edge is, so that it need not be inferred.
func isConfigured(edge policy.Edge) bool { return len(edge.Addresses)+len(edge.Hostnames) > 0 }

// InferEdge combines the clusters' evidence.
func InferEdge(evidence []EdgeEvidence) Edge {
	edge, witnesses := Edge{places: sets.New[string]()}, map[types.NamespacedName][]netip.Addr{}
	for _, e := range evidence {
		maps.Copy(edge.places, e.published)
		maps.Copy(witnesses, e.witnesses)
	}
	votes, namespaces := map[netip.Addr]int{}, map[netip.Addr]sets.Set[string]{}
	for cert, addresses := range witnesses {
		for _, addr := range addresses {
			if votes[addr] == 0 {
				namespaces[addr] = sets.New[string]()
			}
			votes[addr]++
			namespaces[addr].Insert(cert.Namespace)
		}
	}
	nothingPublished := edge.places.Len() == 0
	for addr, count := range votes {
		majority := count*2 > len(witnesses) && (count > 1 || nothingPublished)
		widespread := count*witnessShare >= len(witnesses) && namespaces[addr].Len() >= minNamespaces
		if majority || widespread {
			edge.places.Insert(addr.String())
		}
	}
	edge.hasAddress = slices.ContainsFunc(edge.places.UnsortedList(), certmanager.IsIP)
	return edge
}

// String lists the edge's first few addresses. It is empty if nothing was inferred.
func (e Edge) String() string { return cli.Abridge(sets.List(e.places), 4) }

// A destination is where a name leads.
type destination struct {
	name      string
	aliases   []string
	addresses []netip.Addr
}

// place compares a name with the edge. The message names no address to point at, since the edge is only inferred.
func (e Edge) place(d destination) (f finding.Finding, placed bool) {
	var elsewhere []string
	for _, addr := range d.addresses {
		if !e.places.Has(addr.String()) {
			elsewhere = append(elsewhere, addr.String())
		}
	}
	switch {
	case len(d.addresses) == 0:
		return f, false
	case len(elsewhere) == 0 || e.places.HasAny(d.aliases...):
		return finding.AtEdge.Because("%s leads to the inferred edge", d.name), true
	case !e.hasAddress:
		return f, false
	case len(elsewhere) < len(d.addresses):
		return finding.PartlyElsewhere.Because(
			"%s also resolves to %s, which is not at the inferred edge; remove that record",
			d.name, cli.Abridge(elsewhere, 3)), true
	default:
		return finding.PointsElsewhere.Because(
			"%s resolves to %s, which is not at the inferred edge; point it at the platform",
			d.name, cli.Abridge(elsewhere, 3)), true
	}
}

// EdgeEvidence looks at the whole cluster, whatever namespace is reported on.
func (e *Examination) EdgeEvidence(ctx context.Context) EdgeEvidence {
	if isConfigured(e.Policy().Preflight.Edge) {
		return EdgeEvidence{}
	}
	evidence := EdgeEvidence{published: e.publishedAddresses(), witnesses: map[types.NamespacedName][]netip.Addr{}}
	serving := slices.DeleteFunc(judge.Sorted[*cmapi.Certificate](e.Cluster.Store), func(cert *cmapi.Certificate) bool {
		return !certmanager.Serving(cert, e.Now)
	})
	var sample []*cmapi.Certificate
	for chunk := range slices.Chunk(serving, len(serving)/maxWitnesses+1) {
		sample = append(sample, chunk[0])
	}
	// If the context ends, the command fails anyway.
	found, _ := judge.Each(ctx, sample, func(cert *cmapi.Certificate) []netip.Addr { return e.witness(ctx, cert) })
	for i, addresses := range found {
		if len(addresses) > 0 {
			evidence.witnesses[types.NamespacedName{Namespace: sample[i].Namespace, Name: sample[i].Name}] = addresses
		}
	}
	return evidence
}

// witness gives the addresses of the Certificate's first name that is solved by HTTP-01.
func (e *Examination) witness(ctx context.Context, cert *cmapi.Certificate) []netip.Addr {
	issuer, _ := certmanager.ACMEIssuer(cert, e.Cluster.Store.View())
	if issuer == nil {
		return nil
	}
	for _, name := range certmanager.Names(cert) {
		if solver, _ := certmanager.PickSolver(cert, issuer, name); solver != nil && solver.HTTP01 != nil {
			order := preflight.Order{
				Directory: issuer.GetSpec().ACME.Server,
				Names:     []preflight.Name{{Value: name, Method: preflight.HTTP01}},
			}
			return destinationOf(name, e.Trace(ctx, order)).addresses
		}
	}
	return nil
}

// destinationOf leaves out the addresses that the CA would not dial, and those of declared proxies.
func destinationOf(name string, traces []preflight.Trace) destination {
	d := destination{name: name}
	for _, trace := range traces {
		d.aliases = append(d.aliases, trace.Aliases...)
		for _, address := range trace.Addresses {
			usable := address.Place != preflight.PlaceReserved && address.Place != preflight.PlaceProxy
			if usable && !slices.Contains(d.addresses, address.Addr) {
				d.addresses = append(d.addresses, address.Addr)
			}
		}
	}
	return d
}

// publishedAddresses gives the addresses in the status of Gateways and Ingresses. It leaves out
// private ones, which say nothing of what the world sees, and a solver's own load balancer.
func (e *Examination) publishedAddresses() sets.Set[string] {
	published := sets.New[string]()
	for _, gateway := range cluster.All[*gwapi.Gateway](e.Cluster.Store) {
		published.Insert(gatewayAddresses(gateway)...)
	}
	for _, ingress := range cluster.All[*networkingv1.Ingress](e.Cluster.Store) {
		if ingress.Labels[cmacme.SolverIdentificationLabelKey] != "true" {
			published.Insert(ingressAddresses(ingress)...)
		}
	}
	maps.DeleteFunc(published, func(address string, _ sets.Empty) bool {
		addr, err := netip.ParseAddr(address)
		return err == nil && !history.Public(addr)
	})
	return published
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

func canonical(address string) string {
	if addr, err := netip.ParseAddr(address); err == nil {
		return addr.String()
	}
	return strings.ToLower(strings.TrimSuffix(address, "."))
}
