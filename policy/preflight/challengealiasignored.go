package preflight

import (
	"strings"

	"github.com/certfence/certfence/policy/finding"
)

// challengeAliasIgnored finds a solver that writes at _acme-challenge, while the CA follows an alias away from it.
func challengeAliasIgnored(c challenge) finding.Finding {
	solver := c.solver
	// acme-dns writes where its account says, and a webhook wherever it likes.
	if !c.Explicit || c.follows() || solver.AcmeDNS != nil || solver.Webhook != nil || c.azureWritesAtTarget() {
		return finding.Finding{}
	}
	f := finding.ChallengeAliasIgnored.Because(
		"%s is an alias of %s, where the CA reads the TXT record, but the solver of %s writes at the alias itself; "+
			"set cnameStrategy: Follow on a solver that can write the target's zone, or remove the CNAME record",
		c.Name, c.End(), c.issuer)
	if solver.Route53 != nil || solver.CloudDNS != nil || solver.DigitalOcean != nil || solver.Akamai != nil {
		return f
	}
	// The others may write to a server whose records reach the target by ways that DNS does not show.
	return f.Likely()
}

// azureWritesAtTarget allows for Azure's solver, which appends its zone to a name that lies outside it.
func (c challenge) azureWritesAtTarget() bool {
	azure := c.solver.AzureDNS
	return azure != nil && strings.EqualFold(c.End(), c.Name+"."+strings.TrimSuffix(azure.HostedZoneName, "."))
}
