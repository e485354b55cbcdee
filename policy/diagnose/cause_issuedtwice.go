package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/preflight"
)

// An acmeOrder is what a Certificate asks of an ACME CA. Other issuers have no
// limits to share, and often sign one service name everywhere.
type acmeOrder struct {
	cluster, namespace, name string
	names                    []string
	directory                string
	limit                    setLimit
	// interval is the time between renewals, or zero before the first issuance.
	interval    time.Duration
	notAfter    *time.Time
	enforcement Enforcement
	duplicate   bool
	advice      *Advice
}

// A setLimit is how many certificates a CA issues for one set of names in a period. Its count is zero if none is known.
type setLimit struct {
	count  int
	period time.Duration
}

func (p *Pass) acmeOrderOf(c *Case) (order acmeOrder, found bool) {
	cert := c.Certificate
	issuer, _ := certmanager.ACMEIssuer(cert, p.View())
	if issuer == nil || !c.Stored {
		return order, false
	}
	order = acmeOrder{
		cluster: p.ClusterName, namespace: cert.Namespace, name: cert.Name, names: certmanager.Names(cert),
		directory: issuer.GetSpec().ACME.Server, notAfter: NotAfter(cert), enforcement: c.Enforcement,
		duplicate: c.Duplicate, advice: c.Diagnosis.advice,
	}
	order.limit.count, order.limit.period = preflight.SetLimit(order.directory, p.Policy.Preflight)
	if status := cert.Status; status.NotBefore != nil && status.RenewalTime != nil {
		order.interval = status.RenewalTime.Sub(status.NotBefore.Time)
	}
	return order, true
}

// A nameSet is what a CA counts certificates by.
type nameSet struct{ directory, names string }

func (o *acmeOrder) set() nameSet {
	return nameSet{o.directory, strings.Join(slices.Sorted(slices.Values(o.names)), " ")}
}

// copies are the fleet's Certificates for one set of names.
type copies struct {
	count int
	// interval is the shortest that any of them shows.
	interval time.Duration
}

// issuedTwice finds each further cluster that asks the same ACME CA for a name,
// and any copy that goes past the CA's limit.
func issuedTwice(clusters []*Result) (problems []*Problem) {
	var orders []*acmeOrder
	sets := map[nameSet]copies{}
	for _, c := range clusters {
		for i := range c.orders {
			order := &c.orders[i]
			orders = append(orders, order)
			set := order.set()
			sets[set] = sets[set].with(order)
		}
	}
	first := map[nameSet]*acmeOrder{}
	for _, order := range orders {
		overrun := sets[order.set()].overrun(order.limit)
		for _, name := range order.names {
			key := nameSet{order.directory, name}
			earlier := first[key]
			switch {
			case earlier == nil:
				first[key] = order
			case earlier.cluster != order.cluster:
				problems = append(problems, order.problem(name, finding.IssuedTwice.Because(
					"%s has a Certificate on both %s and %s, and their orders share the CA's rate limits%s",
					name, earlier.cluster, order.cluster, overrun)))
			case overrun != "":
				problems = append(problems, order.problem(name, finding.IssuedTwice.Because(
					"%s has more than one Certificate on %s%s", name, order.cluster, overrun)))
			}
		}
	}
	return problems
}

func (c copies) with(order *acmeOrder) copies {
	c.count++
	if order.interval > 0 && (c.interval == 0 || order.interval < c.interval) {
		c.interval = order.interval
	}
	return c
}

// overrun says how the copies outrun the limit, as the end of a sentence, or returns "".
func (c copies) overrun(limit setLimit) string {
	if limit.count == 0 || c.count < 2 {
		return ""
	}
	allowed := fmt.Sprintf("the CA's limit of %d in %s for one set of names", limit.count,
		duration.HumanDuration(limit.period))
	switch refill := limit.period / time.Duration(limit.count); {
	case c.count > limit.count:
		return fmt.Sprintf("; the %d copies outrun %s, so some will be refused", c.count, allowed)
	case c.interval > 0 && time.Duration(c.count)*refill > c.interval:
		return fmt.Sprintf("; the %d copies, each renewed every %s, outrun %s", c.count,
			duration.HumanDuration(c.interval), allowed)
	default:
		return ""
	}
}

func (o *acmeOrder) problem(hostname string, f finding.Finding) *Problem {
	return Problem{
		Symptom: DuplicateName, Cluster: o.cluster, Certificate: o.name, Hostnames: o.names,
		Object:      cluster.Key{Kind: cluster.Certificate, Namespace: o.namespace, Name: o.name},
		Enforcement: o.enforcement, NotAfter: o.notAfter, Duplicate: o.duplicate, Advice: o.advice,
	}.because(NewCause(FromFleet, hostname, f))
}
