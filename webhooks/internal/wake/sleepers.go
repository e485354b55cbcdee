package wake

import (
	"context"
	"slices"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/issuance"
	"github.com/certfence/certfence/webhooks/internal/hold"
	"github.com/certfence/certfence/webhooks/internal/refresh"
)

const (
	// A held request says so itself, and another replica may deny it again from its own DNS cache.
	patienceWhenHeld = 30
	// The others may be waiting for something else, such as a shim that is switched off.
	patienceWhenUnsure = 2
)

// Preflights has recent DNS verdicts. See refresh.Refresher.Outcome.
type Preflights interface {
	Outcome(cert *cmapi.Certificate, since time.Time) (outcome policy.Outcome, ok bool)
}

func (w *Waker) sleepers(ctx context.Context, eng engine.Engine) []sleeper {
	if w.Live.Synced(cluster.Certificate) != nil {
		return nil
	}
	sleepers := w.releasedRequests(ctx, eng)
	if eng.Role.ChecksTopology() {
		sleepers = slices.Concat(sleepers, w.ordersLackingChallenges(ctx, eng), w.shimsBehind(ctx, eng))
	}
	return sleepers
}

// releasedRequests were denied their Order, and would get it now.
func (w *Waker) releasedRequests(ctx context.Context, eng engine.Engine) (sleepers []sleeper) {
	before := w.heldSince
	w.heldSince = map[types.UID]time.Time{}
	for _, request := range cluster.All[*cmapi.CertificateRequest](&w.Live.Store) {
		if !hold.Shows(request) {
			continue
		}
		since, known := before[request.UID]
		if !known {
			since = eng.Now
		}
		w.heldSince[request.UID] = since
		view := w.Live.BackgroundView(ctx)
		cert := view.CertificateOfRequest(request)
		if cert == nil {
			continue
		}
		cert = issuance.AsRequested(cert, request)
		if eng.EnforcesTopology() && eng.OrderTopology(cert, view).Action != policy.Allow ||
			eng.EnforcesPreflight() && w.heldForDNS(eng, cert, since) {
			continue
		}
		sleepers = append(sleepers, sleeper{object: request, patience: patienceWhenHeld})
	}
	return sleepers
}

// heldForDNS wants a verdict from after the hold began, and a new one at the fastest pace while it lasts.
func (w *Waker) heldForDNS(eng engine.Engine, cert *cmapi.Certificate, heldSince time.Time) bool {
	oldest := eng.Now.Add(-refresh.FastestRecheck)
	if heldSince.After(oldest) {
		oldest = heldSince
	}
	w.sweepBy(eng.Now.Add(refresh.FastestRecheck / 10))
	outcome, ok := w.Preflights.Outcome(cert, oldest)
	return !ok || eng.DecidePreflight(cert, outcome).Action == policy.Hold
}

// ordersLackingChallenges may have had them rejected, and would get them now.
func (w *Waker) ordersLackingChallenges(ctx context.Context, eng engine.Engine) (sleepers []sleeper) {
	if w.Live.Synced(cluster.Challenge) != nil {
		return nil
	}
	challenges := map[types.UID]int{}
	for _, challenge := range cluster.All[*cmacme.Challenge](&w.Live.Store) {
		if order := metav1.GetControllerOfNoCopy(challenge); order != nil {
			challenges[order.UID]++
		}
	}
	for _, order := range cluster.All[*cmacme.Order](&w.Live.Store) {
		if order.Status.State != cmacme.Pending || challenges[order.UID] >= authorizationsToProve(order) {
			continue
		}
		view := w.Live.BackgroundView(ctx)
		if cert := view.CertificateOfOrder(order); cert != nil {
			if why, rejected := rejection(eng, cert, view); !rejected {
				sleepers = append(sleepers, sleeper{object: order, why: why, patience: patienceWhenUnsure})
			}
		}
	}
	return sleepers
}

func authorizationsToProve(order *cmacme.Order) (count int) {
	for _, authorization := range order.Status.Authorizations {
		if authorization.InitialState != cmacme.Valid {
			count++
		}
	}
	return count
}

func rejection(eng engine.Engine, cert *cmapi.Certificate, view *cluster.View) (why string, rejected bool) {
	if !eng.EnforcesTopology() {
		return "", false
	}
	decision := eng.Topology(cert, view)
	return string(decision.Reason) + "/" + string(decision.Action), decision.Action == policy.Reject
}

// shimsBehind finds where the shim's Certificates are not what it would be given now.
func (w *Waker) shimsBehind(ctx context.Context, eng engine.Engine) (sleepers []sleeper) {
	visit := func(owner client.Object) {
		key := cluster.KeyOf(owner)
		if host := issuance.FindHost(w.Live.CensusView(), string(key.Kind), key.Namespace, key.Name); host != nil {
			sleepers = append(sleepers, w.shimBehind(ctx, eng, owner, host)...)
		}
	}
	for _, gateway := range cluster.All[*gwapi.Gateway](&w.Live.Store) {
		visit(gateway)
	}
	for _, set := range cluster.All[*gwapi.ListenerSet](&w.Live.Store) {
		visit(set)
	}
	return sleepers
}

func (w *Waker) shimBehind(ctx context.Context, eng engine.Engine, owner client.Object, host *issuance.Host) (sleepers []sleeper) {
	lacking, allWhy := false, ""
	for _, wanted := range host.ShimCertificates() {
		cert, exists := w.Live.Store.Get(cluster.KeyOf(wanted)).(*cmapi.Certificate)
		if exists {
			sleepers = append(sleepers, w.misdirected(ctx, eng, cert, wanted, owner)...)
			continue
		}
		// No Secret bears on a rejection.
		why, rejected := rejection(eng, wanted, w.Live.CensusView())
		if rejected {
			return sleepers // the shim would stop at this one again
		}
		lacking, allWhy = true, allWhy+why
	}
	if lacking {
		sleepers = append(sleepers, sleeper{object: owner, why: allWhy, patience: patienceWhenUnsure})
	}
	return sleepers
}

// misdirected finds a Certificate whose redirect to an issuer is owed, or is no
// longer called for. Touching it mends both: the write passes through /mutate,
// and wakes the shim, which puts its own issuer back.
func (w *Waker) misdirected(ctx context.Context, eng engine.Engine, cert, wanted *cmapi.Certificate, owner client.Object) []sleeper {
	if !metav1.IsControlledBy(cert, owner) {
		return nil
	}
	due := wanted
	if eng.RedirectsIssuers() {
		original := *cert
		original.Spec.IssuerRef, due = wanted.Spec.IssuerRef, &original
		decision := eng.Topology(due, w.Live.CensusView())
		// Only a redirect is worth reading the Secret for.
		if decision.Action == policy.Redirect {
			decision = eng.Topology(due, w.Live.BackgroundView(ctx))
		}
		if decision.Reason == policy.NotSynced {
			return nil
		}
		due = eng.Redirected(due, decision)
	}
	// The shim, too, compares only these.
	has, should := issuance.IssuerOf(cert), issuance.IssuerOf(due)
	if has.Kind == should.Kind && has.Name == should.Name {
		return nil
	}
	return []sleeper{{object: cert, why: should.String(), patience: patienceWhenUnsure}}
}
