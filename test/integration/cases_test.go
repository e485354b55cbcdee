//go:build integration

package integration

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/prometheus/common/model"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/lab"
)

// A fate is what the webhooks do to an issuance, and the reason that they give, if any.
type fate struct {
	Deed   string
	Reason finding.Reason
}

const (
	allAdmitted       = "all admitted"
	certificateDenied = "Certificate denied"
	requestDenied     = "CertificateRequest denied"
	orderDenied       = "Order denied"
	challengeDenied   = "Challenge denied"
)

func issuerRewritten(name string) string  { return "Order's issuer rewritten to " + name }
func parentsRewritten(name string) string { return "Challenge's parents rewritten to " + name }

func TestWebhookAgreesWithCheck(t *testing.T) {
	paths, err := filepath.Glob("../cases/topology-*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d cases: %v", len(paths), err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			c := readCase(t, path)
			s := member(t, c.policyText)
			s.stage(t, c)
			for _, result := range c.check(t) {
				certificate := c.certificate(t, result.Namespace, result.Name)
				want := c.fateFor(result, certificate)
				// The replicas may yet see the objects of the case before, which had the same names.
				within(t, 2*liveReadTTL, func(ctx context.Context) error {
					got, err := s.replay(ctx, c, certificate.DeepCopy())
					if err == nil && got != want {
						return fmt.Errorf("%s: the webhooks gave %+v, and check foretold %+v", result.Name, got, want)
					}
					return err
				})
				if want.Reason == "" && result.Topology != nil {
					s.countedAs(t, certificate, result.Topology.Reason)
				}
			}
		})
	}
}

// fateFor says what the webhooks must do to carry out a result of check.
func (c *testCase) fateFor(result engine.Result, certificate *cmapi.Certificate) fate {
	rules, decision := c.policy.Topology, result.Topology
	inScope := rules.Scope == policy.ScopeAll || certmanager.ShimOf(certificate, c.store.View()) == policy.GatewayShim
	if decision == nil || c.policy.Paused || !decision.Verdict.WorseThan(finding.Unknown) || !inScope {
		return fate{Deed: allAdmitted}
	}
	want := fate{Reason: decision.Reason}
	switch {
	case rules.Mode != policy.Enforce, result.Action == policy.Allow:
		want.Deed = allAdmitted
	case result.Action == policy.Reject:
		want.Deed = certificateDenied
	case result.Action == policy.Hold:
		want.Deed = orderDenied
	case rules.Redirect.Issuer != nil:
		want.Deed = issuerRewritten(rules.Redirect.Issuer.Name)
	default:
		want.Deed = parentsRewritten(rules.Redirect.Gateway.Name)
	}
	return want
}

// replay takes a Certificate as far towards its Challenges as the webhooks let it, and then deletes all it made.
func (s *site) replay(ctx context.Context, c *testCase, certificate *cmapi.Certificate) (fate, error) {
	r := &replay{site: s}
	deed := r.issue(ctx, c, certificate)
	for _, object := range r.created {
		r.err = errors.Join(r.err, s.Delete(ctx, object))
	}
	return fate{Deed: deed, Reason: r.reason}, r.err
}

type replay struct {
	site    *site
	created []client.Object
	// reason is that of the denial, or else of the first warning.
	reason finding.Reason
	err    error
}

func (r *replay) issue(ctx context.Context, c *testCase, certificate *cmapi.Certificate) (deed string) {
	deed = allAdmitted
	if !r.admits(ctx, certificate) {
		return certificateDenied
	}
	request := lab.RequestOf(certificate)
	if !r.admits(ctx, request) {
		return requestDenied
	}
	issuer, _ := certmanager.ACMEIssuer(certificate, c.store.View())
	if issuer == nil {
		return deed
	}
	order := lab.OrderOf(certificate, request)
	if !r.admits(ctx, order) {
		return orderDenied
	}
	if order.Spec.IssuerRef != request.Spec.IssuerRef {
		deed = issuerRewritten(order.Spec.IssuerRef.Name)
		issuer, _ = certmanager.ACMEIssuer(certmanager.AsOrdered(certificate, order), c.store.View())
	}
	for _, challenge := range lab.ChallengesOf(ctx, order, issuer.GetSpec().ACME.Solvers) {
		before := parentNames(challenge)
		if !r.admits(ctx, challenge) {
			return challengeDenied
		}
		if after := parentNames(challenge); !slices.Equal(before, after) {
			deed = parentsRewritten(strings.Join(after, ", "))
		}
	}
	return deed
}

var reasonInText = regexp.MustCompile(`(?:^|: )([A-Z]\w+): `)

func (r *replay) admits(ctx context.Context, object client.Object) bool {
	a, err := r.site.submit(ctx, object)
	if r.err = err; err != nil {
		return false
	}
	if match := reasonInText.FindStringSubmatch(a.denial + strings.Join(a.warnings, "\n")); match != nil && (r.reason == "" || a.denial != "") {
		r.reason = finding.Reason(match[1])
	}
	if a.denial == "" {
		r.created = append(r.created, object)
	}
	return a.denial == ""
}

func parentNames(challenge *cmacme.Challenge) (names []string) {
	if route := certmanager.RouteSolver(&challenge.Spec.Solver); route != nil {
		for _, parent := range route.ParentRefs {
			names = append(names, string(parent.Name))
		}
	}
	return names
}

// countedAs reads the server's reason from its metrics, for a Certificate that it admits without a word.
// Earlier tests' rejected Certificates are counted too, so it looks for a rise of one.
func (s *site) countedAs(t *testing.T, certificate *cmapi.Certificate, reason finding.Reason) {
	t.Helper()
	const metric = "certfence_certificates"
	labels := lab.Labels{"check": "topology", "reason": model.LabelValue(reason)}
	eventually(t, func(ctx context.Context) error {
		before, err := s.certfence.Metrics(ctx)
		must(t, err)
		created := certificate.DeepCopy()
		now(t, s.creating(created, admittedSilently))
		defer func() { must(t, s.Delete(ctx, created)) }()
		return lab.Eventually(ctx, 2*time.Second, s.metricIs(metric, labels, before.Sum(metric, labels)+1))
	})
}
