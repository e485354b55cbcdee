package history

import (
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy/finding"
)

const addressesShown = 3

var carrierGradeNAT = netip.MustParsePrefix("100.64.0.0/10")

// solverAddressDiffers finds that the name leads to none of the places where the solver is served.
func solverAddressDiffers(c *Challenge) finding.Finding {
	if len(c.Entrances) == 0 || len(c.DNS.Addresses) == 0 || c.DNS.Proxied || c.ServedAtName() {
		return finding.Finding{}
	}
	entrance := c.Entrances[0]
	cure := "have the solver use the Gateway or ingress class that the name points at"
	if c.Spec.Solver.HTTP01 != nil && c.Spec.Solver.HTTP01.Ingress != nil {
		cure = "have the solver use the class that the name points at, " +
			`or set acme.cert-manager.io/http01-edit-in-place: "true" on its Ingress`
	}
	// A private address is normal behind NAT, so it explains only an answer from the wrong server.
	if len(entrance.Addresses) > 0 && !slices.ContainsFunc(entrance.Addresses, Public) {
		if !c.answeredWrongly() {
			return finding.Finding{}
		}
		cure = "unless one is forwarded to the other, " + cure
	}
	at := cli.Abridge(entrance.Hostnames, addressesShown)
	if at == "" {
		at = showAddresses(entrance.Addresses)
	}
	return finding.SolverAddressDiffers.Because("the challenge is served by %s at %s, but %s resolves to %s; %s",
		entrance.Description, at, c.name(), showAddresses(c.DNS.Addresses), cure)
}

// ServedAtName reports whether a controller serves the solver where the name points.
func (c *Challenge) ServedAtName() bool { return slices.ContainsFunc(c.Entrances, c.leadsTo) }

func (c *Challenge) leadsTo(entrance Entrance) bool {
	return sets.New(c.DNS.Addresses...).HasAny(entrance.Addresses...) ||
		sets.New(c.DNS.Aliases...).Insert(c.name()).HasAny(entrance.Hostnames...)
}

// answeredWrongly reports whether the self-check reached a server that does not know the challenge.
func (c *Challenge) answeredWrongly() bool {
	return containsAny(c.Status.Reason, "code '404'", "did not get expected response")
}

// Public reports whether an address can be reached from the internet.
func Public(addr netip.Addr) bool {
	return addr.IsGlobalUnicast() && !addr.IsPrivate() && !carrierGradeNAT.Contains(addr)
}

func showAddresses(addresses []netip.Addr) string {
	texts := make([]string, len(addresses))
	for i, addr := range addresses {
		texts[i] = addr.String()
	}
	return cli.Abridge(texts, addressesShown)
}
