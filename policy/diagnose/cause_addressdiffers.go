package diagnose

import (
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/policy/finding"
)

// solverAddressDiffers finds that the name leads to none of the places where the solver is served.
func solverAddressDiffers(c *Challenge) finding.Finding {
	entrances := c.entrances()
	if len(entrances) == 0 {
		return finding.Finding{}
	}
	public := c.dns().addresses
	proxied := slices.ContainsFunc(public, c.pass.Policy.Preflight.Edge.Proxies.Contains)
	if len(public) == 0 || proxied || slices.ContainsFunc(entrances, c.leadsTo) {
		return finding.Finding{}
	}
	entrance := entrances[0]
	cure := "have the solver use the Gateway or ingress class that the name points at"
	if c.Spec.Solver.HTTP01 != nil && c.Spec.Solver.HTTP01.Ingress != nil {
		cure = "have the solver use the class that the name points at, " +
			`or set acme.cert-manager.io/http01-edit-in-place: "true" on its Ingress`
	}
	// A private address is normal behind NAT, so it explains only an answer from the wrong server.
	if len(entrance.addresses) > 0 && !slices.ContainsFunc(entrance.addresses, isPublic) {
		if !c.answeredWrongly() {
			return finding.Finding{}
		}
		cure = "unless one is forwarded to the other, " + cure
	}
	return finding.SolverAddressDiffers.Because("the challenge is served by %s at %s, but %s resolves to %s; %s",
		entrance.description, finding.Abridge(entrance.published, addressesShown), c.name(), showAddresses(public), cure)
}

// An entrance is a Gateway or an Ingress that serves the solver, and has an address.
type entrance struct {
	description string
	// published are the addresses and hostnames in its status, and addresses what those resolve to.
	published []string
	addresses []netip.Addr
}

func (c *Challenge) leadsTo(e entrance) bool {
	return sets.New(c.dns().addresses...).HasAny(e.addresses...) ||
		sets.New(c.dns().aliases...).Insert(c.name()).HasAny(e.published...)
}

func (c *Challenge) entrances() (entrances []entrance) {
	if !c.routedHere() || !c.Status.Processing {
		return nil
	}
	add := func(description string, published []string) {
		e := entrance{description: description, published: published}
		for _, address := range published {
			e.addresses = append(e.addresses, c.pass.lookUpAddresses(address, c.checks.Order.Directory).addresses...)
		}
		if len(published) > 0 {
			entrances = append(entrances, e)
		}
	}
	for _, ingress := range c.ingresses() {
		add("Ingress "+ingress.Namespace+"/"+ingress.Name, ingressAddresses(ingress))
	}
	for _, gateway := range c.gateways() {
		add("Gateway "+gateway.Namespace+"/"+gateway.Name, gatewayAddresses(gateway))
	}
	return entrances
}
