package diagnosis

import (
	"context"
	"net/netip"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"

	"github.com/certfence/certfence/cmd/internal/history"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/preflight"
)

// Trace gives the evidence behind the preflight of an order: for each name in turn, one trace for each resolver.
func (e *Examination) Trace(ctx context.Context, order preflight.Order) []preflight.Trace {
	return e.resolver.Trace(ctx, order, e.engine.Policy.Preflight)
}

// publicDNS looks up what a Challenge's self-check looks for, as the CA of that directory sees it.
func (e *Examination) publicDNS(ctx context.Context, challenge *cmacme.Challenge, directory string) history.DNS {
	name := certmanager.ChallengeName(challenge)
	if challenge.Spec.Solver.DNS01 == nil {
		dns := e.lookUpAddresses(ctx, name, directory)
		dns.Proxied = slices.ContainsFunc(dns.Addresses, e.engine.Policy.Preflight.Edge.Proxies.Contains)
		return dns
	}
	var dns history.DNS
	order := preflight.Order{Directory: directory, Names: []preflight.Name{{Value: name, Method: preflight.DNS01}}}
	for _, trace := range e.Trace(ctx, order) {
		if record := trace.Challenge; record != nil && record.TXTKnown {
			dns.Answered, dns.Aliases, dns.Zone, dns.NameServers = true, record.Aliases, record.Zone, record.Servers
			dns.TXT = append(dns.TXT, record.TXT...)
		}
	}
	return dns
}

// lookUpAddresses gives the addresses that any resolver has for a name.
func (e *Examination) lookUpAddresses(ctx context.Context, name, directory string) (dns history.DNS) {
	if addr, err := netip.ParseAddr(name); err == nil {
		return history.DNS{Answered: true, Addresses: []netip.Addr{addr}}
	}
	resolvers := preflight.NewCheck(preflight.Order{Directory: directory}, e.Policy().Preflight).Resolvers()
	e.resolver.Ask(ctx, resolvers, 1, func(_ int, views []preflight.View) (final bool) {
		dns, final = history.DNS{}, true
		for _, view := range views {
			for _, kind := range []preflight.RecordType{preflight.TypeA, preflight.TypeAAAA} {
				answer := view.Answer(preflight.Question{Name: name, Type: kind})
				final = final && answer.Status != preflight.Unanswered
				if answer.Status == preflight.Answered {
					dns.Answered, dns.Aliases = true, answer.Aliases
					dns.Addresses = append(dns.Addresses, answer.Addresses...)
				}
			}
		}
		return final
	})
	slices.SortFunc(dns.Addresses, netip.Addr.Compare)
	dns.Addresses = slices.Compact(dns.Addresses)
	return dns
}
