package topology_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/apitest"
)

type dice struct{ *rand.Rand }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) gateway() (namespace, name string) {
	return d.pick("edge", "shop"), d.pick("gw", "public")
}

func (d dice) listener() gwapi.Listener {
	return *apitest.Decode[gwapi.Listener](`{name: %s, protocol: %s, port: %s, hostname: %q, allowedRoutes: {namespaces: {from: %s}}}`,
		d.pick("a", "b"), d.pick("HTTP", "HTTP", "HTTPS", "TCP"), d.pick("80", "443"),
		d.pick("", "*.example.com", "shop.example.com", "api.example.com"), d.pick("All", "Same"))
}

func (d dice) scene() scene {
	var solvers []string
	for range 1 + d.IntN(2) {
		var parents []string
		for range d.IntN(3) {
			namespace, name := d.gateway()
			parents = append(parents, fmt.Sprintf(`{namespace: %s, name: %s, %s}`, namespace, name, d.pick("", "", "sectionName: a", "port: 80")))
		}
		solvers = append(solvers, via(parents...))
	}
	s := scene{solvers: strings.Join(solvers, ", "), ownerAnnotations: d.pick("", propagated), edit: names("shop.example.com", "api.example.com")}
	if d.IntN(3) == 0 {
		s.edit = before120
	}
	return s
}

// grow adds a Gateway, or a listener to one that exists.
func (d dice) grow(store *cluster.Store) {
	namespace, name := d.gateway()
	grown := store.View().Gateway(namespace, name).DeepCopy()
	if grown == nil {
		grown = gateway(namespace, name)
	}
	grown.Spec.Listeners = append(grown.Spec.Listeners, d.listener())
	store.Add(grown)
}

func TestAddingAGatewayOrAListenerNeverMakesAFail(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(1, 2))}
	passes := 0
	for round := range 500 {
		cert, store, p := d.scene().build(t)
		before := evaluate(t, engine.Subject{Certificate: cert}, store.View(), p)
		for range 8 {
			d.grow(store)
			after := evaluate(t, engine.Subject{Certificate: cert}, store.View(), p)
			if before.Verdict != finding.Fail && after.Verdict == finding.Fail {
				t.Fatalf("round %d:\nbefore %s\nafter  %s", round, before.Finding, after.Finding)
			}
			if before = after; after.Verdict == finding.Pass {
				passes++
			}
		}
	}
	if passes < 500 {
		t.Errorf("only %d of the clusters passed, so the property was hardly tried", passes)
	}
}
