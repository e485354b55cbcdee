package policy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/certfence/certfence/policy"
)

func TestUnexcused(t *testing.T) {
	now := time.Date(2030, 1, 31, 23, 0, 0, 0, time.UTC)
	issuer := policy.IssuerID{Kind: "Issuer", Namespace: "shop", Name: "acme"}
	names := []string{"a.example.com", "b.example.com"}
	for exemption, want := range map[string]string{
		`{namespaces: [shop]}`:                            "",
		`{namespaces: [other]}`:                           "ab",
		`{issuers: [Issuer/shop/acme]}`:                   "",
		`{issuers: [Issuer/*/acme]}`:                      "",
		`{issuers: [ClusterIssuer/acme]}`:                 "ab",
		`{issuers: [Issuer/*/*]}`:                         "",
		`{issuers: [Issuer/shop/*]}`:                      "",
		`{issuers: [Issuer/blog/*]}`:                      "ab",
		`{hostnames: [A.Example.com.]}`:                   "b",
		`{hostnames: ["*.example.com"]}`:                  "ab",
		`{hostnames: [a.example.com], namespaces: [x]}`:   "ab",
		`{namespaces: [shop], until: 2030-01-31}`:         "",
		`{namespaces: [shop], until: 2030-01-30}`:         "ab",
		`{until: 2030-01-31T23:00:00Z}`:                   "ab",
		`{until: "2030-01-31T23:00:00-01:00", why: move}`: "",
	} {
		var got strings.Builder
		p := merge(t, "exemptions: ["+exemption+"]")
		for _, name := range names {
			if !p.Excuses("shop", issuer, name, now) {
				got.WriteByte(name[0])
			}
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
