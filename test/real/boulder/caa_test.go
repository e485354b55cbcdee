package boulder

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jmhodges/clock"
	"github.com/letsencrypt/boulder/iana"
	"github.com/letsencrypt/boulder/identifier"
	blog "github.com/letsencrypt/boulder/log"
	"github.com/letsencrypt/boulder/va"
	vapb "github.com/letsencrypt/boulder/va/proto"
	"github.com/prometheus/client_golang/prometheus"
)

func TestCAA(t *testing.T) {
	t.Parallel()
	random, records := newRandom(), zone{}
	samples := make([]sample, 1500)
	for i := range samples {
		domain := fmt.Sprintf("d%d.example.com", i)
		host, target := "www."+domain, fmt.Sprintf("lb%d.example.net", i)
		s := pick(random, sample{name: host, method: http01}, sample{name: host, method: dns01}, sample{name: "*." + host, method: dns01})
		end := pick(random, host, host, target)
		if end == target {
			s.records = append(s.records, host+". CNAME "+target+".")
		}
		s.records = append(s.records, end+". A 192.0.2.10")
		for _, owner := range []string{end, domain} {
			for range random.IntN(3) {
				s.records = append(s.records, owner+". CAA "+randomCAA(random))
			}
		}
		for _, record := range s.records {
			records.add(t, record)
		}
		samples[i] = s
	}
	resolver := records.serve(t)

	// A perspective other than the primary's needs no remote validators.
	validator, err := va.NewValidationAuthorityImpl(udpClient{t: t, address: resolver}, nil, "test", "letsencrypt.org",
		prometheus.NewRegistry(), clock.New(), blog.NewMock(), []string{legacyPrefix, accountPrefix}, "remote", "",
		iana.IsReservedAddr, 0, false, nil, 0, 0)
	if err != nil {
		t.Fatal(err)
	}
	for i, s := range samples {
		result, err := validator.DoCAA(t.Context(), &vapb.IsCAAValidRequest{
			Identifier: identifier.NewDNS(s.name).ToProto(), ValidationMethod: s.method, AccountURIID: accountID, AuthzID: 1,
		})
		if err != nil {
			t.Fatal(err)
		}
		samples[i].accepted = result.Problem == nil
	}
	compare(t, resolver, samples)
}

// randomCAA returns a record's data as in a zone file. Most of its parts are ordinary, so that one oddity decides.
func randomCAA(random *rand.Rand) string {
	usually := func(usual string, odd ...string) string {
		return pick(random, usual, usual, usual, pick(random, odd...))
	}
	blank := func() string { return usually("", " ", "  ") }
	parts := []string{blank() + usually("letsencrypt.org", "", "pki.goog", "LetsEncrypt.org", "letsencrypt.org.", "a.letsencrypt.org") + blank()}
	for range random.IntN(3) {
		account := pick(random, accountPrefix, legacyPrefix) + usually(fmt.Sprint(accountID), "8", "70", "7/")
		methods := pick(random, http01, dns01, "http-01,dns-01", "tls-alpn-01,dns-01,http-01",
			pick(random, "HTTP-01", "ca-tbr-19", "", "http-01,", ",dns-01", "http-01, dns-01", "future,http-01"))
		parameter := pick(random,
			[2]string{usually("accounturi", "AccountURI"), account},
			[2]string{usually("validationmethods", "ValidationMethods"), methods},
			[2]string{usually("policy", "", "cost-centre", "a_b", "-a"), usually("ev", "", "a=b", "a b")})
		parts = append(parts, blank()+parameter[0]+blank()+usually("=", "=", "=", "")+blank()+parameter[1]+blank())
	}
	return fmt.Sprintf(`%s %s "%s%s"`, usually("0", "128", "1", "2"),
		usually("issue", "issuewild", "issuewild", "ISSUE", "iodef", "issuemail", "issuevmc", "contactemail", "future"),
		strings.Join(parts, ";"), usually("", "", ";", "; "))
}
