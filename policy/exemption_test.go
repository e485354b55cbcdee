package policy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

func TestUnexcused(t *testing.T) {
	now := time.Date(2030, 1, 31, 23, 0, 0, 0, time.UTC)
	issuer := policy.IssuerID{Kind: "Issuer", Namespace: "shop", Name: "acme"}
	names := []finding.NameFinding{
		{Name: "a.example.com", Finding: finding.NoSuchName.Because("")},
		{Name: "b.example.com", Finding: finding.NoSuchName.Because("")},
		{Name: "c.example.com", Finding: finding.BehindProxy.Because("")},
	}
	for exemption, want := range map[string]string{
		`{namespaces: [shop]}`:                            "",
		`{namespaces: [other]}`:                           "ab",
		`{issuers: [Issuer/shop/acme]}`:                   "",
		`{issuers: [Issuer/*/acme]}`:                      "",
		`{issuers: [ClusterIssuer/acme]}`:                 "ab",
		`{hostnames: [A.Example.com.]}`:                   "b",
		`{hostnames: ["*.example.com"]}`:                  "ab",
		`{hostnames: [a.example.com], namespaces: [x]}`:   "ab",
		`{namespaces: [shop], until: 2030-01-31}`:         "",
		`{namespaces: [shop], until: 2030-01-30}`:         "ab",
		`{until: 2030-01-31T23:00:00Z}`:                   "ab",
		`{until: "2030-01-31T23:00:00-01:00", why: move}`: "",
	} {
		var got strings.Builder
		for _, failure := range merge(t, "exemptions: ["+exemption+"]").Unexcused("shop", issuer, names, now) {
			got.WriteByte(failure.Name[0])
		}
		if got.String() != want {
			t.Errorf("%s leaves %q, want %q", exemption, got.String(), want)
		}
	}
}

func TestIssuerPatternsIgnoreOtherGroups(t *testing.T) {
	if (policy.IssuerPatterns{"ClusterIssuer/acme"}).Match(policy.IssuerID{Group: "example.com", Kind: "ClusterIssuer", Name: "acme"}) {
		t.Error("an external issuer matched")
	}
}
