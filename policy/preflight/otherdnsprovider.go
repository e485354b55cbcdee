package preflight

import (
	"regexp"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"

	"github.com/certfence/certfence/policy/finding"
)

// A dnsProvider is a cloud that cert-manager has a solver for.
type dnsProvider struct {
	name string
	// servers matches its usual name servers. Vanity names and sovereign clouds have others.
	servers *regexp.Regexp
}

var (
	route53    = &dnsProvider{"Route 53", regexp.MustCompile(`^ns-\d+\.awsdns-\d+\.(com|net|org|co\.uk)$`)}
	cloudflare = &dnsProvider{"Cloudflare", regexp.MustCompile(
		`\.((ns|secondary)\.cloudflare\.com|foundationdns\.(com|net|org))$`)}
	cloudDNS     = &dnsProvider{"Google Cloud DNS", regexp.MustCompile(`^ns-cloud-[^.]+\.googledomains\.com$`)}
	azureDNS     = &dnsProvider{"Azure DNS", regexp.MustCompile(`^ns\d-\d+\.azure-dns\.(com|net|org|info)$`)}
	digitalOcean = &dnsProvider{"DigitalOcean", regexp.MustCompile(`^ns[123]\.digitalocean\.com$`)}
	akamai       = &dnsProvider{"Akamai", regexp.MustCompile(`^a\d+-\d+\.akam\.net$`)}

	dnsProviders = []*dnsProvider{route53, cloudflare, cloudDNS, azureDNS, digitalOcean, akamai}
)

// providerOf returns the cloud that a solver writes to, or nil if it may be any server.
func providerOf(solver *cmacme.ACMEChallengeSolverDNS01) *dnsProvider {
	switch {
	case solver.Route53 != nil:
		return route53
	case solver.Cloudflare != nil:
		return cloudflare
	case solver.CloudDNS != nil:
		return cloudDNS
	case solver.AzureDNS != nil:
		return azureDNS
	case solver.DigitalOcean != nil:
		return digitalOcean
	case solver.Akamai != nil:
		return akamai
	default:
		return nil
	}
}

// otherDNSProvider finds a zone that only other clouds serve. They may be secondaries of the solver's.
func otherDNSProvider(c challenge) finding.Finding {
	zone, servers := c.WriteZone, c.WriteServers
	if c.Explicit || (c.follows() && c.Wildcard) {
		zone, servers = c.Zone, c.Servers
	}
	ours, targetUnknown := providerOf(c.solver), len(c.Aliases) > 0 && !c.Explicit && !c.Wildcard
	if ours == nil || len(servers) == 0 || targetUnknown {
		return finding.Finding{}
	}
	var others []string
	for _, server := range servers {
		i := slices.IndexFunc(dnsProviders, func(p *dnsProvider) bool { return p.servers.MatchString(server) })
		if i < 0 || dnsProviders[i] == ours {
			return finding.Finding{}
		}
		if !slices.Contains(others, dnsProviders[i].name) {
			others = append(others, dnsProviders[i].name)
		}
	}
	return finding.OtherDNSProvider.Because(
		"the zone %s is served by %s (%s), but the solver of %s writes to %s; "+
			"unless those servers are its secondaries, use a solver for the zone's provider, "+
			"or delegate %s to a zone that the solver can write",
		zone, strings.Join(others, " and "), servers[0], c.issuer, ours.name, c.Name)
}
