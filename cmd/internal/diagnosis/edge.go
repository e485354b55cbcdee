package diagnosis

import (
	"context"
	"net/netip"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
	"github.com/certfence/certfence/policy/preflight"
)

const (
	// maxWitnesses bounds the names that are looked up to infer the edge.
	maxWitnesses = 200
	// An address needs one in so many witnesses, or a name that has moved
	// away since it was issued would bring its new home into the edge.
	witnessShare = 10
)

func (d *Doctor) withInferredEdge(ctx context.Context, config policy.Preflight) (_ policy.Preflight, ok bool) {
	if len(config.Edge.Addresses)+len(config.Edge.Hostnames) > 0 {
		return config, false
	}
	d.infer.Do(func() { d.inferred = sets.List(d.provenAddresses(ctx).Union(d.gatewayAddresses())) })
	config.Edge.Addresses = d.inferred
	return config, len(d.inferred) > 0
}

// A witness is a name that has passed an HTTP-01 challenge, and so pointed at the edge.
type witness struct {
	cluster *fleet.Cluster
	order   preflight.Order
}

func (d *Doctor) provenAddresses(ctx context.Context) sets.Set[string] {
	// If the context ends, the command fails anyway.
	traces, _ := judge.Each(ctx, d.witnesses(), func(w witness) []preflight.Trace { return d.Trace(ctx, w.cluster, w.order) })
	votes := map[string]int{}
	for _, byResolver := range traces {
		seen := sets.New[string]()
		for _, trace := range byResolver {
			for _, address := range trace.Addresses {
				if address.Place != preflight.PlaceReserved && address.Place != preflight.PlaceProxy {
					seen.Insert(address.Addr.String())
				}
			}
		}
		for address := range seen {
			votes[address]++
		}
	}
	proven := sets.New[string]()
	for address, count := range votes {
		if count*witnessShare >= len(traces) {
			proven.Insert(address)
		}
	}
	return proven
}

// witnesses come from every namespace, and are spread evenly if there are too many.
func (d *Doctor) witnesses() []witness {
	var all []witness
	seen := sets.New[string]()
	for _, c := range d.Fleet.Readable() {
		e := d.Engine(c)
		for _, cert := range judge.Sorted[*cmapi.Certificate](c.Store) {
			if !issuance.Serving(cert, d.Now) {
				continue
			}
			order := e.Plan(cert, c.Store.View()).Order
			for _, name := range order.Names {
				if name.Method == preflight.HTTP01 && !seen.Has(name.Value) {
					seen.Insert(name.Value)
					all = append(all, witness{c, preflight.Order{Directory: order.Directory, Names: []preflight.Name{name}}})
				}
			}
		}
	}
	var sample []witness
	for run := range slices.Chunk(all, len(all)/maxWitnesses+1) {
		sample = append(sample, run[0])
	}
	return sample
}

// gatewayAddresses leaves out private ones, which say nothing of what the world sees.
func (d *Doctor) gatewayAddresses() sets.Set[string] {
	addresses := sets.New[string]()
	for _, c := range d.Fleet.Readable() {
		for _, gateway := range judge.Sorted[*gwapi.Gateway](c.Store) {
			for _, address := range gateway.Status.Addresses {
				if addr, err := netip.ParseAddr(address.Value); err == nil && addr.IsGlobalUnicast() && !addr.IsPrivate() {
					addresses.Insert(addr.String())
				}
			}
		}
	}
	return addresses
}
