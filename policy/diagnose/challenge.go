package diagnose

import (
	"slices"
	"sync"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// A Challenge is an unfinished one.
type Challenge struct {
	*cmacme.Challenge
	pass   *Pass
	checks *Checks
	// dns is what public resolvers say of the name, or of a DNS-01 Challenge's record.
	dns func() publicDNS
}

func (p *Pass) newChallenge(challenge *cmacme.Challenge, checks *Checks) *Challenge {
	c := &Challenge{Challenge: challenge, pass: p, checks: checks}
	c.dns = sync.OnceValue(c.lookUp)
	return c
}

func (c *Challenge) name() string { return certmanager.ChallengeName(c.Challenge) }

func (c *Challenge) byDNS() bool {
	return c.Spec.Type == cmacme.ACMEChallengeTypeDNS01 || c.Spec.Solver.DNS01 != nil
}

// selfChecking reports whether cert-manager has published the Challenge, and looks for it.
func (c *Challenge) selfChecking() bool {
	return c.Status.Presented ||
		containsAny(c.Status.Reason, "challenge propagation: ", "wrong status code", "self check")
}

// acceptingText starts an error that arises once the self-check has passed.
const acceptingText = "Error accepting "

// selfCheckFails reports whether the Challenge's error, if any, is that of its self-check.
func (c *Challenge) selfCheckFails() bool {
	return c.selfChecking() && c.Spec.Solver.WaitInsteadOfSelfCheck == nil &&
		!containsAny(c.Status.Reason, acceptingText, "non-ACME API error")
}

// answeredWrongly reports whether the self-check reached a server that does not know the challenge.
func (c *Challenge) answeredWrongly() bool {
	return containsAny(c.Status.Reason, "code '404'", "did not get expected response")
}

func (c *Challenge) recordIsPublic() bool {
	return c.byDNS() && slices.Contains(c.dns().txt, c.Spec.Key)
}

// routedHere reports whether the solver's own route or Ingress carries the challenge.
// On the control plane none is served, and elsewhere another controller may route it.
func (c *Challenge) routedHere() bool {
	return !c.pass.isControlPlane() && c.checks.Topology.Reason != finding.SolvedExternally
}

// weigh sets what the checks predicted against what the Challenge shows.
func (c *Challenge) weigh(predicted []Cause, stuck bool) (causes []Cause) {
	if !stuck {
		return predicted
	}
	for _, cause := range predicted {
		// A solver's Ingress that has an address is served, whatever its class suggests.
		cause.secondary = cause.secondary || (cause.Reason == finding.IngressNotServed && len(c.entrances()) > 0)
		if cause.Verdict != finding.Warn || !cause.Reason.Is(finding.OfRecord) || !c.recordIsPublic() {
			causes = append(causes, cause)
		}
	}
	// A control plane's route proves nothing by itself, but it may be why a Challenge is stuck.
	if f := c.checks.engineTopology; f.Verdict == finding.Fail && c.checks.Topology.Verdict == finding.NotApplicable {
		cause := NewCause(FromTopology, "", unlessServedOtherwise(f))
		cause.secondary = true
		causes = append(causes, cause)
	}
	return causes
}

// A challengeIndex files a cluster's Challenges.
type challengeIndex struct {
	byCertificate map[types.NamespacedName][]*cmacme.Challenge
	// strays are the unfinished ones that have no Certificate.
	strays []*cmacme.Challenge
	// running has those that hold a slot. cert-manager runs one for a name and type at a time.
	running map[nameAndType]*cmacme.Challenge
}

type nameAndType struct {
	name string
	kind cmacme.ACMEChallengeType
}

func (p *Pass) indexChallenges() *challengeIndex {
	index := &challengeIndex{
		byCertificate: map[types.NamespacedName][]*cmacme.Challenge{}, running: map[nameAndType]*cmacme.Challenge{},
	}
	for _, challenge := range cluster.List[*cmacme.Challenge](p.View(), "") {
		if challenge.Status.Processing {
			index.running[nameAndType{challenge.Spec.DNSName, challenge.Spec.Type}] = challenge
		}
		if p.Namespace != "" && challenge.Namespace != p.Namespace {
			continue
		}
		if cert := p.certificateOf(challenge); cert.Name != "" {
			key := types.NamespacedName{Namespace: cert.Namespace, Name: cert.Name}
			index.byCertificate[key] = append(index.byCertificate[key], challenge)
		} else if Unfinished(challenge) {
			index.strays = append(index.strays, challenge)
		}
	}
	return index
}

// ChallengesOf returns all of a Certificate's Challenges, in order.
func (p *Pass) ChallengesOf(cert *cmapi.Certificate) []*cmacme.Challenge {
	return p.challenges().byCertificate[types.NamespacedName{Namespace: cert.Namespace, Name: cert.Name}]
}

// certificateOf returns the Certificate as a Challenge's Order asks for it. Where the chain of owners is
// broken, as in a dump without Orders, it goes by name and issuer, and failing that makes up a nameless one.
func (p *Pass) certificateOf(challenge *cmacme.Challenge) *cmapi.Certificate {
	if cert := p.View().CertificateOfChallenge(challenge); cert != nil {
		return cert
	}
	name := certmanager.ChallengeName(challenge)
	madeUp := &cmapi.Certificate{
		ObjectMeta: metav1.ObjectMeta{Namespace: challenge.Namespace},
		Spec:       cmapi.CertificateSpec{DNSNames: []string{name}, IssuerRef: challenge.Spec.IssuerRef},
	}
	for _, cert := range p.certificatesByName()[types.NamespacedName{Namespace: challenge.Namespace, Name: name}] {
		if certmanager.IssuerOf(cert) == certmanager.IssuerOf(madeUp) {
			return cert
		}
	}
	return madeUp
}

// indexCertificates files the Certificates by namespace and DNS name.
func (p *Pass) indexCertificates() map[types.NamespacedName][]*cmapi.Certificate {
	index := map[types.NamespacedName][]*cmapi.Certificate{}
	for _, cert := range cluster.List[*cmapi.Certificate](p.View(), p.Namespace) {
		for _, name := range certmanager.Names(cert) {
			key := types.NamespacedName{Namespace: cert.Namespace, Name: name}
			index[key] = append(index[key], cert)
		}
	}
	return index
}
