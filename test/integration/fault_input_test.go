//go:build integration

package integration

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/lab"
)

func TestTenThousandNamesAreAdmittedUnchecked(t *testing.T) {
	names := lab.Hostnames("shop%d.example.com", 10_000)

	t.Run("on a member", func(t *testing.T) {
		s := member(t, enforcing)
		certificate := s.doomedTenant(t).certificate()
		certificate.Spec.DNSNames = names[:maxNames]
		now(t, s.dryRun(certificate, deniedFor(finding.GatewayNotFound)))

		certificate.Spec.DNSNames = names
		now(t, s.creating(certificate, admittedSilently))
		now(t, s.creating(s.orderFor(t, certificate), admittedSilently))
	})

	t.Run("on the control plane", func(t *testing.T) {
		resolver := startResolver(t, zoneElsewhere, "")
		s := controlPlane(t, enforcingWith("3s", resolver))
		certificate := s.doomedTenant(t).certificate()
		certificate.Spec.DNSNames = names

		now(t, s.creating(certificate, admittedSilently))
		annotated(t, certificate, finding.TooManyNames)
		now(t, s.creating(s.orderFor(t, certificate), admittedSilently))
		atMost(t, "queries", resolver.QueriesFor(names[0], "A"), 0)
	})
}

func TestDetailOfAThousandNamesIsBounded(t *testing.T) {
	s := controlPlane(t, enforcingWith("3s", startResolver(t, zoneElsewhere, "")))
	certificate := s.doomedTenant(t).certificate()
	certificate.Spec.DNSNames = lab.Hostnames("shop%d.example.com", maxNames)
	now(t, s.creating(certificate, admitted))

	text := certificate.Annotations[detailKey]
	atMost(t, "bytes of detail", len(text), maxDetailBytes)
	var detail struct {
		Names   []finding.NameFinding
		Omitted int
	}
	must(t, json.Unmarshal([]byte(text), &detail))
	if len(detail.Names) == 0 || len(detail.Names)+detail.Omitted != maxNames {
		t.Errorf("the detail shows %d names and omits %d, want some shown and %d in all", len(detail.Names), detail.Omitted, maxNames)
	}
}

// hostileText would recolour a terminal, forge a log line, reverse the text after it and run in a browser.
const (
	hostileText = "\x1b[31m\n{\"msg\":\"forged\"}\u202e<script>"
	escapedText = `\x1b[31m\n{"msg":"forged"}\u202e<script>`
)

func shownAsText(t *testing.T, where, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) || strings.ContainsFunc(got, func(r rune) bool { return !unicode.IsPrint(r) }) {
		t.Errorf("%s is %q, want printable text with %s", where, got, want)
	}
}

func TestHostileNameIsShownAsText(t *testing.T) {
	s := member(t, auditing)
	shop := s.doomedTenant(t)
	certificate := shop.certificate()
	certificate.Spec.DNSNames = []string{hostileText + ".example.com"}

	// The API server would drop a warning that had a control character.
	now(t, s.creating(certificate.DeepCopy(), admittedWith(escapedText)))
	shownAsText(t, "the Event", s.event(t, shop.gateway, finding.GatewayNotFound).Note, escapedText)
	logged := s.decisionsLogged(t, shop.namespace)
	if len(logged) != 1 {
		t.Fatalf("logged %+v, want one decision", logged)
	}
	shownAsText(t, "the log line", logged[0].Message, escapedText)

	s.setPolicy(t, enforcing)
	must(t, s.Delete(t.Context(), certificate))
	denial, err := s.submit(t.Context(), certificate)
	must(t, err)
	shownAsText(t, "the denial", denial.denial, escapedText)
}

func TestOverlongNameStillGetsItsEvent(t *testing.T) {
	s := member(t, enforcing)
	shop := s.doomedTenant(t)
	certificate := shop.certificate()
	// The API server refuses a long note, and one that is cut inside a character.
	certificate.Spec.DNSNames = []string{strings.Repeat("é", 100_000) + ".example.com"}

	now(t, s.creating(certificate, deniedFor(finding.GatewayNotFound)))
	shownAsText(t, "the Event", s.event(t, shop.gateway, finding.GatewayNotFound).Note, "éé")
}

func TestHostileDNSRecordIsShownAsText(t *testing.T) {
	const (
		zone    = `*.example.com CNAME \027[31m\010<script>.example.net.`
		escaped = `\x3cscript\x3e.example.net`
	)
	s := controlPlane(t, enforcingWith("3s", startResolver(t, zone, "")))
	certificate := s.doomedTenant(t).certificate()

	now(t, s.creating(certificate, admittedWith(escaped)))
	annotated(t, certificate, finding.DanglingCNAME)
	shownAsText(t, "the Event", s.event(t, certificate, finding.DanglingCNAME).Note, escaped)
	shownAsText(t, "the detail", certificate.Annotations[detailKey], "x3cscript")
}
