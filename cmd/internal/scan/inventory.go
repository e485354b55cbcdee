package scan

import (
	"slices"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/diagnose"
)

func writerOf(p *diagnose.Pass, cert *cmapi.Certificate) writer {
	switch {
	case p.Karmada != nil && p.Karmada.Sends(cmapi.CertificateKind, cert),
		p.Karmada == nil && p.Role == policy.Member && certmanager.Propagated(cert):
		return karmada
	case p.MadeByShim(cert):
		return shim
	default:
		return other
	}
}

func describeCertificates(p *diagnose.Pass) []certificate {
	stored := cluster.List[*cmapi.Certificate](p.View(), p.Namespace)
	certs := make([]certificate, len(stored))
	for i, cert := range stored {
		certs[i] = certificate{
			Cluster: p.ClusterName, Namespace: cert.Namespace, Name: cert.Name,
			Hostnames: append([]string{}, certmanager.Names(cert)...), Ready: certmanager.Ready(cert),
			NotAfter: diagnose.NotAfter(cert), WrittenBy: writerOf(p, cert),
		}
	}
	return certs
}

// count leaves the stuck Challenges to addStuck.
func count(p *diagnose.Pass, certs []certificate, cases []*diagnose.Case) *Counts {
	counts := &Counts{Certificates: len(certs), WrittenBy: map[writer]int{}}
	for _, cert := range certs {
		counts.WrittenBy[cert.WrittenBy]++
		if cert.Ready {
			counts.Ready++
		}
	}
	for _, c := range cases {
		if c.Certificate.Name != "" {
			counts.Actions.add(c.Enforcement)
		}
	}
	if last := lastValidOrder(p.View()); !last.IsZero() {
		counts.LastValidOrder = new(last.UTC())
	}
	return counts
}

func (a *actions) add(e diagnose.Enforcement) {
	switch e.Action {
	case policy.Reject:
		a.Reject++
	case policy.Hold:
		a.Hold++
	case policy.Redirect:
		a.Redirect++
	case policy.Allow:
	}
	if e.Enforced {
		a.Enforced++
	}
	if e.Exempt {
		a.Exempt++
	}
}

func (c *Counts) addStuck(problems []*diagnose.Problem) {
	for _, p := range problems {
		if p.Symptom == diagnose.StuckChallenge {
			c.StuckChallenges++
		}
		if p.HoldsSlot {
			c.SlotsHeld++
		}
	}
}

// lastValidOrder goes by the request's condition where it can, since an Order records only its start.
func lastValidOrder(view *cluster.View) time.Time {
	times := []time.Time{{}}
	for _, order := range cluster.List[*cmacme.Order](view, "") {
		if order.Status.State == cmacme.Valid {
			times = append(times, order.CreationTimestamp.Time)
		}
	}
	for _, request := range cluster.List[*cmapi.CertificateRequest](view, "") {
		valid := slices.ContainsFunc(cluster.Owned[*cmacme.Order](view, request),
			func(o *cmacme.Order) bool { return o.Status.State == cmacme.Valid })
		for _, condition := range request.Status.Conditions {
			issued := condition.Reason == cmapi.CertificateRequestReasonIssued
			if valid && issued && condition.LastTransitionTime != nil {
				times = append(times, condition.LastTransitionTime.Time)
			}
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
