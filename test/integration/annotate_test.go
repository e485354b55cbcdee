//go:build integration

package integration

import (
	"fmt"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/test/lab"
)

const (
	verdictKey = "certfence.io/preflight"
	reasonKey  = "certfence.io/preflight-reason"
	detailKey  = "certfence.io/preflight-detail"
)

// annotating has the longest budget, so that a busy machine does not make verdicts Pending.
const annotating = "{version: 1, preflight: {budget: 3s}}"

// stamped looks at the API server's own reply to a write, which the refresher has had no chance to touch.
func stamped(t *testing.T, certificate *cmapi.Certificate, want policy.Reason) {
	t.Helper()
	got := certificate.Annotations
	if got[verdictKey] != string(want.Verdict()) || got[reasonKey] != string(want) {
		t.Fatalf("the verdict is %s/%s, want %s/%s: %s", got[verdictKey], got[reasonKey], want.Verdict(), want, got[detailKey])
	}
}

func TestControlPlaneAnnotatesOnCreate(t *testing.T) {
	s := controlPlane(t, annotating)
	// That the solver's Gateway is missing must not matter here.
	shop := s.doomedTenant(t)
	must(t, sharedLab.Point(lab.EdgeAddress, "ours."+shop.hostname))
	must(t, sharedLab.Point(lab.ElsewhereAddress, "theirs."+shop.hostname))
	must(t, sharedLab.DNS.SetFaults(fmt.Sprintf("broken.%s * SERVFAIL", shop.hostname)))

	for _, test := range []struct {
		label  string
		reason policy.Reason
		answer expectation
	}{
		{"ours", policy.AtEdge, admittedSilently},
		{"theirs", policy.PointsElsewhere, admittedWith("would hold the Order")},
		{"absent", policy.NoSuchName, admittedWith("would hold the Order")},
		{"broken", policy.LookupFailed, admittedSilently},
	} {
		t.Run(string(test.reason), func(t *testing.T) {
			hostname := test.label + "." + shop.hostname
			certificate := lab.ShimCertificate(shop.gateway, shop.issuer, hostname)
			now(t, s.creating(certificate, test.answer))
			stamped(t, certificate, test.reason)
			if detail := certificate.Annotations[detailKey]; !strings.Contains(detail, `"name":"`+hostname+`"`) {
				t.Errorf("the detail lacks %s: %s", hostname, detail)
			}
		})
	}
}

func TestControlPlaneAnnotatesOnChange(t *testing.T) {
	s := controlPlane(t, annotating)
	shop := s.doomedTenant(t)
	selfSigned := lab.SelfSignedIssuer(shop.namespace)
	s.create(t, selfSigned)
	must(t, sharedLab.Point(lab.EdgeAddress, shop.hostname))
	certificate := shop.certificate()
	now(t, s.creating(certificate, admittedSilently))
	stamped(t, certificate, policy.AtEdge)

	for _, step := range []struct {
		name   string
		change func()
		want   policy.Reason
	}{
		{"a name is added", func() { certificate.Spec.DNSNames = []string{shop.hostname, "absent." + shop.hostname} }, policy.NoSuchName},
		{"a label is added", func() { certificate.Labels = map[string]string{"team": "shop"} }, policy.NoSuchName},
		{"the verdict is forged", func() { certificate.Annotations[verdictKey] = string(policy.Pass) }, policy.NoSuchName},
		{"the verdict is removed", func() { certificate.Annotations = nil }, policy.NoSuchName},
		{"the issuer changes", func() { certificate.Spec.IssuerRef = lab.IssuerRef(selfSigned) }, policy.NotACME},
	} {
		t.Run(step.name, func(t *testing.T) {
			must(t, s.Edit(t.Context(), certificate, step.change))
			stamped(t, certificate, step.want)
		})
	}
}

func TestControlPlaneHoldsByDNSAndNotByTheAnnotation(t *testing.T) {
	s := controlPlane(t, enforcing)
	shop := s.doomedTenant(t)
	must(t, sharedLab.Point(lab.ElsewhereAddress, shop.hostname))
	certificate := shop.certificate()
	certificate.Annotations[verdictKey] = string(policy.Pass)
	now(t, s.creating(certificate, admittedWith("will hold the Order")))
	stamped(t, certificate, policy.PointsElsewhere)

	order := s.orderFor(t, certificate)
	order.Annotations[verdictKey], order.Annotations[reasonKey] = string(policy.Pass), string(policy.AtEdge)
	now(t, s.creating(order, deniedFor(policy.PointsElsewhere)))
}
