//go:build real && linux

package real

import (
	"cmp"
	"fmt"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

// progress is how far cert-manager has got with a set-up's Certificate.
type progress struct {
	certificate, request, order   bool
	challenges, presented, solved int
	issued                        bool
	// held means that the request is waiting for certfence to admit its Order.
	held bool
	// problem is the error that cert-manager shows, if any.
	problem string
}

// stage sums the progress up, without the error's text, which may differ with each try.
func (p progress) stage() string {
	switch {
	case p.issued:
		return "issued"
	case !p.certificate:
		return "no Certificate"
	case !p.request:
		return "no CertificateRequest"
	case !p.order:
		return "no Order"
	default:
		return fmt.Sprintf("%d Challenges, %d presented, %d valid", p.challenges, p.presented, p.solved)
	}
}

// mayBeStuck reports whether it shows an error, or has stopped short of a Challenge, as it can without one.
func (p progress) mayBeStuck() bool { return !p.held && (p.problem != "" || p.challenges == 0) }

// observe returns the progress in each namespace.
func (s *site) observe() map[string]progress {
	var (
		certificates cmapi.CertificateList
		requests     cmapi.CertificateRequestList
		orders       cmacme.OrderList
		challenges   cmacme.ChallengeList
	)
	for _, list := range []client.ObjectList{&challenges, &orders, &requests, &certificates} {
		must(s.t, s.cache.List(s.t.Context(), list))
	}
	all := map[string]progress{}
	update := func(object client.Object, change func(*progress)) {
		if ofSubject(object.GetName()) {
			p := all[object.GetNamespace()]
			change(&p)
			all[object.GetNamespace()] = p
		}
	}
	for _, challenge := range challenges.Items {
		update(&challenge, func(p *progress) { p.addChallenge(challenge.Status) })
	}
	for _, order := range orders.Items {
		update(&order, func(p *progress) { p.order, p.problem = true, cmp.Or(p.problem, order.Status.Reason) })
	}
	for _, request := range requests.Items {
		update(&request, func(p *progress) { p.addRequest(request.Status) })
	}
	for _, certificate := range certificates.Items {
		// A temporary certificate, or one that was there before, has no revision.
		update(&certificate, func(p *progress) { p.certificate, p.issued = true, certificate.Status.Revision != nil })
	}
	return all
}

func (p *progress) addChallenge(status cmacme.ChallengeStatus) {
	p.challenges++
	if status.Presented {
		p.presented++
	}
	if status.State == cmacme.Valid {
		p.solved++
	} else {
		p.problem = cmp.Or(p.problem, status.Reason)
	}
}

func (p *progress) addRequest(status cmapi.CertificateRequestStatus) {
	p.request = true
	for _, condition := range status.Conditions {
		if condition.Reason == cmapi.CertificateRequestReasonFailed {
			p.problem = cmp.Or(p.problem, condition.Message)
		}
		p.held = p.held || (!p.order && deniedByCertfence(condition.Message))
	}
}

// ofSubject reports whether a Certificate, or an object that cert-manager names after it, is the subject's.
func ofSubject(name string) bool { return name == subject || strings.HasPrefix(name, subject+"-") }

func deniedByCertfence(message string) bool {
	return strings.Contains(message, `certfence.io" denied the request`)
}

// admission is what the webhooks did about a set-up.
type admission struct {
	// denial is the first that stood in the subject's way.
	denial string
	// unchecked means that its Order was admitted because certfence ran out of time, as it may on a busy machine.
	unchecked bool
}

// admissions reads the API server's audit log, and returns what it shows for each namespace.
func (s *site) admissions() map[string]admission {
	all := map[string]admission{}
	for _, resource := range []string{"certificates", "orders", "challenges"} {
		writes, err := s.Writes(lab.WriteFilter{Verbs: []string{"create"}, Resource: resource})
		must(s.t, err)
		for _, w := range writes {
			a := all[w.Object.Namespace]
			// The denial of any Certificate stops its shim from making the others.
			inTheWay := ofSubject(w.Object.Name) || resource == "certificates"
			if inTheWay && deniedByCertfence(w.Status.Message) {
				a.denial = cmp.Or(a.denial, w.Status.Message)
			}
			failedOpen := w.FailedOpen() || w.Annotations["validate.certfence.io/fail-open"] != ""
			if inTheWay && failedOpen && resource == "orders" && a.denial == "" {
				a.unchecked = true
			}
			all[w.Object.Namespace] = a
		}
	}
	return all
}
