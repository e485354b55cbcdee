package diagnose

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

const (
	// What is worked out from the whole cluster serves for this long.
	indexesLast = 30 * time.Second
	edgeLasts   = 5 * time.Minute

	// maxPerOwner bounds what is diagnosed and reported for one Gateway or Ingress. A Gateway has as many listeners.
	maxPerOwner = 64
)

// A Monitor runs the rules on one object at a time, at a cost that does not grow with the cluster.
// It is safe for concurrent use.
type Monitor struct {
	// Reader is the cluster, without its Secrets.
	Reader cluster.Reader

	mu sync.Mutex
	// indexes is a pass over the whole cluster, whose indexes the passes over single objects share.
	indexes *Pass
	// edge is inferred by edgeFrom when it is first needed.
	edge     func() Edge
	edgeFrom *Pass
}

// An Assessment is what a Monitor finds at one Certificate, Gateway, ListenerSet or Ingress.
type Assessment struct {
	Notices []Notice
	// ClusterFaults are those that bear on a Certificate.
	ClusterFaults []*Problem
	// Underway is true if an attempt has no problem yet, and will have one if it takes too long.
	Underway bool
}

// Certificate diagnoses one that exists, with its Challenges and its Secret.
func (m *Monitor) Certificate(ctx context.Context, in Input, cert *cmapi.Certificate) (a Assessment) {
	p, edge := m.focus(ctx, in, cluster.Challenge, challengesAround(m.Reader.View(ctx), cert)...)
	c := p.diagnose(Subject{Subject: engine.Subject{Certificate: cert}}, causeOnly)
	r := p.report(c)
	for i, d := range r.drafts {
		// A member sees too little of the fleet's edge to infer it.
		if d.diagnosis.uncompared != nil && in.ChecksPreflight() {
			r.drafts[i].diagnosis, _ = edge().Recheck(ctx, d.diagnosis)
		}
	}
	problems := r.problems()
	// The tenant is also told of the names that have no Challenge at the moment.
	if whole := r.drafts[len(r.drafts)-1]; len(problems) > 0 && problems[0].Symptom == StuckChallenge {
		ofDNS := slices.DeleteFunc(whole.diagnosis.Faults(), func(c Cause) bool { return c.Source != FromPreflight })
		problems = present(append(problems, whole.because(ofDNS...)))
	}
	a.ClusterFaults, a.Underway = p.ClusterProblems([]*Case{c}), len(problems) == 0 && !Settled(cert)
	for _, fault := range a.ClusterFaults {
		for _, problem := range problems {
			if fault.Verdict == finding.Fail && problem.Reason.Is(finding.Symptom) && problem.Verdict != finding.Fail {
				problem.Cause = fault.Cause
			}
		}
	}
	if notice, found := p.earlierNotice(cert, r); found {
		a.Notices = []Notice{notice}
	} else if len(problems) > 0 {
		p.blameZones(problems)
		a.Notices = []Notice{p.notice(cert.Name, certmanager.IssuerOf(cert), r.complaint(), problems...)}
	}
	return a
}

// Owner diagnoses the Certificates that a Gateway, ListenerSet or Ingress asks for and lacks,
// its listeners, and the Secrets that they serve and no Certificate writes.
func (m *Monitor) Owner(ctx context.Context, in Input, object client.Object) (a Assessment) {
	key := cluster.KeyOf(object)
	p, _ := m.focus(ctx, in, key.Kind, object)
	owner := certmanager.FindOwner(p.View(), string(key.Kind), key.Namespace, key.Name)
	if owner == nil {
		return a
	}
	var cases []*Case
	subjects := engine.Requested(owner, p.View())
	for _, subject := range subjects[:min(len(subjects), maxPerOwner)] {
		c := p.diagnose(Subject{Subject: p.withDefaultIssuer(subject)}, causeOnly)
		cases = append(cases, c)
		// What Karmada has sent is issued on the control plane, so a Certificate that is not made here is no loss.
		if c.Diagnosis.Harmless || (certmanager.Propagated(owner) && !p.Secret(certmanager.SecretOf(c.Certificate)).Missing) {
			continue
		}
		if problems := p.Problems(c); len(problems) > 0 {
			a.Notices = append(a.Notices, p.notice(c.Certificate.Name, certmanager.IssuerOf(c.Certificate), "", problems...))
		} else {
			a.Underway = a.Underway || !overdue(owner.GetCreationTimestamp().Time, p.Now)
		}
	}
	for _, l := range p.Listeners(cases) {
		// Reading in order means that a limit on reads always leaves out the same Secrets.
		p.Secret(l.Secret)
		if problem := l.Problem(); problem != nil {
			a.Notices = append(a.Notices, p.notice(cmp.Or(l.Secret.Name, key.Name), policy.IssuerID{}, "", problem))
		}
	}
	for _, s := range p.OtherSecrets() {
		if problem := s.Problem(); problem != nil {
			a.Notices = append(a.Notices, p.notice(s.Name.Name, policy.IssuerID{}, "", problem))
		}
	}
	a.Notices = a.Notices[:min(len(a.Notices), maxPerOwner)]
	return a
}

// focus starts a pass in which these objects are the only ones of the kinds that rules go through.
func (m *Monitor) focus(ctx context.Context, in Input, kind cluster.Kind, objects ...client.Object) (*Pass, func() Edge) {
	m.mu.Lock()
	defer m.mu.Unlock()
	whole := Input{Engine: in.Engine, Reader: m.Reader}
	lasts := func(p *Pass, d time.Duration) bool {
		return p != nil && p.Policy == in.Policy && in.Now.Sub(p.Now) < d
	}
	if !lasts(m.indexes, indexesLast) {
		m.indexes = NewPass(context.WithoutCancel(ctx), whole)
	}
	if in.Resolver != nil && !lasts(m.edgeFrom, edgeLasts) {
		from := NewPass(context.WithoutCancel(ctx), whole)
		m.edgeFrom, m.edge = from, sync.OnceValue(func() Edge { return InferEdge([]EdgeEvidence{from.EdgeEvidence()}) })
	}

	lists := map[cluster.Kind][]client.Object{
		cluster.Gateway: nil, cluster.ListenerSet: nil, cluster.Ingress: nil, cluster.Challenge: nil,
	}
	lists[kind] = objects
	in.Reader = narrowed{in.Reader, lists}
	p, shared := NewPass(ctx, in), m.indexes
	p.Controller, p.workloads, p.likelySources = shared.Controller, shared.workloads, shared.likelySources
	p.certificatesByName, p.issuerNamespaces = shared.certificatesByName, shared.issuerNamespaces
	p.ingressesGetAddresses, p.uses = shared.ingressesGetAddresses, sync.OnceValue(p.usesByListeners)
	return p, m.edge
}

type narrowed struct {
	cluster.Reader
	lists map[cluster.Kind][]client.Object
}

func (n narrowed) View(ctx context.Context) *cluster.View {
	return n.Reader.View(ctx).Narrowed(n.lists)
}

// challengesAround returns the Challenges that may be the Certificate's and, if one waits, all that hold a slot.
func challengesAround(view *cluster.View, cert *cmapi.Certificate) (around []client.Object) {
	var owned []*cmacme.Challenge
	for _, request := range cluster.Owned[*cmapi.CertificateRequest](view, cert) {
		for _, order := range cluster.Owned[*cmacme.Order](view, request) {
			owned = append(owned, cluster.Owned[*cmacme.Challenge](view, order)...)
		}
	}
	namespace := cert.Namespace
	waits := slices.ContainsFunc(owned, func(c *cmacme.Challenge) bool { return Unfinished(c) && !c.Status.Processing })
	if waits {
		namespace = ""
	}
	names := certmanager.Names(cert)
	for _, c := range cluster.List[*cmacme.Challenge](view, namespace) {
		namesake := c.Namespace == cert.Namespace && slices.Contains(names, certmanager.ChallengeName(c))
		if namesake || slices.Contains(owned, c) || (waits && c.Status.Processing) {
			around = append(around, c)
		}
	}
	return around
}

// blameZones gives a failed lookup to the tenant if the resolvers answer for other names.
// A lapsed domain fails in that way, and must not page the platform.
func (p *Pass) blameZones(problems []*Problem) {
	works := sync.OnceValue(func() bool { return p.Resolver.Works(p.ctx, p.Policy.Preflight.Resolvers) })
	for _, problem := range problems {
		if problem.Reason == finding.LookupFailed && works() {
			problem.Finding = problem.For(finding.Tenant)
		}
	}
}
