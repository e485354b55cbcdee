//go:build real && linux

package real

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// A set-up is stuck once it shows an error and has been quiet for long enough.
// No deadline applies, so a slow machine takes longer and gives the same result.
const (
	// quietHTTP must pass without progress in any HTTP-01 set-up: they share Traefik, which lags under load.
	quietHTTP = 50 * time.Second
	// quietDNS covers the 60 s that cert-manager sleeps after a self-check, while its last error still shows.
	quietDNS = 90 * time.Second
	// quietLab ends the wait for set-ups that show no error, or that the table says will issue.
	quietLab = 4 * time.Minute
)

const (
	pollInterval = time.Second
	// admittedAtOnce paces the start. An API server that is swamped answers certfence too late for it to decide.
	admittedAtOnce = 10
)

// A trial is a set-up being tried.
type trial struct {
	*setup

	asker   client.Object // the Certificate, Gateway or Ingress, as written
	checked result        // by "certfence check", beforehand

	admission
	progress       progress
	asked, changed time.Time
}

// prepare creates all of each set-up but the object that asks for its certificate.
func (s *site) prepare(setups []*setup) []*trial {
	var trials []*trial
	group, ctx := errgroup.WithContext(s.t.Context())
	group.SetLimit(8)
	var created []client.Object
	for _, setup := range setups {
		asker, before := setup.objects(s.t)
		trials, created = append(trials, &trial{setup: setup, asker: asker}), append(created, before...)
		group.Go(func() error { return s.Ensure(ctx, before...) })
	}
	must(s.t, group.Wait())
	for _, object := range created {
		switch object := object.(type) {
		case *cmapi.ClusterIssuer:
			s.eventually(s.IssuerReady(object))
		case *cmapi.Certificate:
			s.eventually(s.CertificateReady(object))
		case *gatewayv1.Gateway:
			s.eventually(s.seenByTraefik(object))
		}
	}
	return trials
}

// try lets every set-up ask for its certificate, with the webhooks enforcing,
// until each has issued or is stuck. One that the webhooks deny is then
// exempted, to find out whether it would have issued. The rest stay under
// enforcement to the end.
func (s *site) try(trials []*trial) {
	// DNS-01 takes longest, so it starts first.
	queue := slices.Clone(trials)
	slices.SortStableFunc(queue, func(a, b *trial) int { return cmp.Compare(b.quietTime(), a.quietTime()) })
	var started []*trial
	var exempt []string
	for len(queue) > 0 || !settled(trials) {
		for room := admittedAtOnce - count(started, (*trial).awaitsAdmission); room > 0 && len(queue) > 0; room-- {
			tr := queue[0]
			queue, started = queue[1:], append(started, tr)
			s.ask(tr)
			tr.asked, tr.changed = time.Now(), time.Now()
		}
		time.Sleep(pollInterval)
		if denied := s.follow(started); len(denied) > 0 {
			exempt = append(exempt, denied...)
			must(s.t, s.certfence.SetPolicy(s.t.Context(), policyText(exempt...)))
		}
	}
}

// awaitsAdmission gives up after a while, since some set-ups never get as far as an Order.
func (tr *trial) awaitsAdmission() bool {
	return !tr.progress.order && tr.denial == "" && time.Since(tr.asked) < 10*time.Second
}

func count(trials []*trial, counts func(*trial) bool) (n int) {
	for _, tr := range trials {
		if counts(tr) {
			n++
		}
	}
	return n
}

// follow brings the trials up to date, and returns the namespaces that have newly been denied.
func (s *site) follow(trials []*trial) (denied []string) {
	admissions, progress := s.admissions(), s.observe()
	for _, tr := range trials {
		now := progress[tr.name]
		if now.stage() != tr.progress.stage() || now.held != tr.progress.held {
			tr.changed = time.Now()
		}
		newlyDenied := tr.denial == "" && admissions[tr.name].denial != ""
		tr.progress, tr.admission = now, admissions[tr.name]
		switch {
		case newlyDenied && tr.correction != "":
			must(s.t, replaceRecord(s.t.Context(), tr.zone, tr.zoneText([]string{tr.correction})))
		case newlyDenied:
			denied = append(denied, tr.name)
		case tr.denial != "" && !tr.progress.certificate:
			s.ask(tr)
		}
	}
	return denied
}

// ask creates the object that asks for the certificate. If it exists, ask touches it, so that its shim tries again.
func (s *site) ask(tr *trial) {
	err := createOrTouch(s.t.Context(), s, tr.asker.DeepCopyObject().(client.Object))
	if err != nil && !deniedByCertfence(err.Error()) {
		s.t.Fatalf("%s: %v", tr.name, err)
	}
}

func createOrTouch(ctx context.Context, c client.Client, object client.Object) error {
	err := c.Create(ctx, object)
	if err == nil || client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"example.com/touched": "%d"}}}`, time.Now().Unix())
	return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}

func settled(trials []*trial) bool {
	sinceAny, sinceHTTP := quietLab, quietLab
	for _, tr := range trials {
		sinceAny = min(sinceAny, time.Since(tr.changed))
		if tr.method() != "DNS-01" {
			sinceHTTP = min(sinceHTTP, time.Since(tr.changed))
		}
	}
	unsettled := func(tr *trial) bool {
		if tr.progress.issued {
			return false
		}
		quiet := time.Since(tr.changed) >= tr.quietTime() && sinceHTTP >= quietHTTP
		return tr.outcome() != stuck || tr.want.outcome == issued || !quiet
	}
	return sinceAny >= quietLab || !slices.ContainsFunc(trials, unsettled)
}

func (tr *trial) quietTime() time.Duration {
	if tr.method() == "DNS-01" {
		return quietDNS
	}
	return quietHTTP
}

// outcome is empty while the set-up has neither issued nor stopped.
func (tr *trial) outcome() outcome {
	stillRejected := tr.denial != "" && !tr.progress.certificate
	switch {
	case tr.progress.issued:
		return issued
	case tr.progress.mayBeStuck() && !stillRejected:
		return stuck
	default:
		return ""
	}
}
