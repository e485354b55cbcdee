//go:build integration

package integration

import (
	"fmt"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/lab"
)

const (
	verdictKey = "certfence.io/preflight"
	reasonKey  = "certfence.io/preflight-reason"
	detailKey  = "certfence.io/preflight-detail"
)

// annotating has the longest budget, so that a busy machine does not make verdicts Pending.
const annotating = "{version: 1, preflight: {budget: 3s}}"

// annotated looks at the API server's own reply to a write, which the refresher has had no chance to touch.
func annotated(t *testing.T, certificate *cmapi.Certificate, want finding.Reason) {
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
		reason finding.Reason
		answer expectation
	}{
		{"ours", finding.AtEdge, admittedSilently},
		{"theirs", finding.PointsElsewhere, admittedWith("would hold the Order")},
		{"absent", finding.NoSuchName, admittedWith("would hold the Order")},
		{"broken", finding.LookupFailed, admittedSilently},
	} {
		t.Run(string(test.reason), func(t *testing.T) {
			hostname := test.label + "." + shop.hostname
			certificate := lab.ShimCertificate(shop.gateway, shop.issuer, hostname)
			now(t, s.creating(certificate, test.answer))
			annotated(t, certificate, test.reason)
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
	annotated(t, certificate, finding.AtEdge)

	for _, step := range []struct {
		name   string
		change func()
		want   finding.Reason
	}{
		{"a name is added", func() { certificate.Spec.DNSNames = []string{shop.hostname, "absent." + shop.hostname} }, finding.NoSuchName},
		{"a label is added", func() { certificate.Labels = map[string]string{"team": "shop"} }, finding.NoSuchName},
		{"the verdict is forged", func() { certificate.Annotations[verdictKey] = string(finding.Pass) }, finding.NoSuchName},
		{"the verdict is removed", func() { certificate.Annotations = nil }, finding.NoSuchName},
		{"the issuer changes", func() { certificate.Spec.IssuerRef = lab.IssuerRef(selfSigned) }, finding.NotACME},
	} {
		t.Run(step.name, func(t *testing.T) {
			must(t, s.Edit(t.Context(), certificate, step.change))
			annotated(t, certificate, step.want)
		})
	}
}

func TestControlPlaneHoldsByDNSAndNotByTheAnnotation(t *testing.T) {
	s := controlPlane(t, enforcing)
	shop := s.doomedTenant(t)
	must(t, sharedLab.Point(lab.ElsewhereAddress, shop.hostname))
	certificate := shop.certificate()
	certificate.Annotations[verdictKey] = string(finding.Pass)
	now(t, s.creating(certificate, admittedWith("will hold the Order")))
	annotated(t, certificate, finding.PointsElsewhere)

	order := s.orderFor(t, certificate)
	order.Annotations[verdictKey], order.Annotations[reasonKey] = string(finding.Pass), string(finding.AtEdge)
	now(t, s.creating(order, deniedFor(finding.PointsElsewhere)))
}
