//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

// stopAtOnce is for an installation that is restarted with no requests to drain.
var stopAtOnce = []string{"--shutdown-delay=0s"}

// restartCertfence replaces every process, and with them all that certfence remembers.
func restartCertfence(t *testing.T, certfence *lab.Certfence) {
	t.Helper()
	for _, replica := range certfence.Replicas {
		must(t, replica.Stop(t.Context()))
	}
	must(t, certfence.Start(t.Context()))
}

// exemptNamespace adds a policy of its own, so parallel tests may call it.
func exemptNamespace(t *testing.T, c *lab.Cluster, namespace string) {
	t.Helper()
	create(t, c, lab.PolicyConfigMap("60-"+namespace, fmt.Sprintf("{version: 1, exemptions: [{namespaces: [%s], why: a test}]}", namespace)))
}

func expectNoOrderAtCA(t *testing.T, l *lab.Lab, hostname string) {
	t.Helper()
	if orders := l.CA.Orders(hostname); orders > 0 {
		t.Errorf("the CA saw %d orders for %s, want none", orders, hostname)
	}
}

// watchOrdersAtCA is for a name that has been ordered before. How often is not
// certain, since cert-manager may send one Order twice.
func watchOrdersAtCA(l *lab.Lab, hostname string) (noMore lab.Check) {
	before := l.CA.Orders(hostname)
	return func(context.Context) error {
		if more := l.CA.Orders(hostname) - before; more > 0 {
			return fmt.Errorf("the CA saw %d more orders for %s", more, hostname)
		}
		return nil
	}
}

func allOf(checks ...lab.Check) lab.Check {
	return func(ctx context.Context) (err error) {
		for _, check := range checks {
			err = errors.Join(err, check(ctx))
		}
		return err
	}
}

// toldOf checks that one of the object's Events has all of these words.
func toldOf(c *lab.Cluster, object client.Object, words ...string) lab.Check {
	return func(ctx context.Context) error {
		events, err := c.Events(ctx, object)
		var notes []string
		for _, event := range events {
			if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(event.Note, word) }) {
				return nil
			}
			notes = append(notes, event.Note)
		}
		return errors.Join(err, fmt.Errorf("no Event of %s says %q: %q", object.GetName(), words, notes))
	}
}
