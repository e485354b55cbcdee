package engine

import (
	"cmp"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// Refused reports whether the subject is a Certificate that an owner asks for and that its shim will never make.
func (s Subject) Refused() bool { return s.shimFault.Verdict.WorseThan(finding.Unknown) }

// Subjects gives the store's Certificates, and those that its Gateways, ListenerSets and Ingresses
// ask for and lack, by namespace and name. A Refused subject may follow another of the same name.
func Subjects(store *cluster.Store) []Subject {
	var subjects, refused []Subject
	for _, cert := range cluster.All[*cmapi.Certificate](store) {
		subjects = append(subjects, Subject{Certificate: cert})
	}
	predicted := map[cluster.Key][]ownerRequest{}
	for _, owner := range store.Owners() {
		for _, subject := range Requested(owner, store.View()) {
			if key := cluster.KeyOf(subject.Certificate); subject.Refused() {
				refused = append(refused, subject)
			} else {
				predicted[key] = append(predicted[key], ownerRequest{subject, owner})
			}
		}
	}
	for _, requests := range predicted {
		subjects = append(subjects, requests[0].Subject)
		subjects = append(subjects, leftOut(requests)...)
	}
	// The shim may refuse one owner a Certificate, and still make it for another.
	for _, subject := range refused {
		if predicted[cluster.KeyOf(subject.Certificate)] == nil {
			subjects = append(subjects, subject)
		}
	}
	slices.SortStableFunc(subjects, func(a, b Subject) int {
		x, y := a.Certificate, b.Certificate
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
	})
	return subjects
}

// Requested gives the Certificates that an owner asks its shim for, and that it lacks.
func Requested(owner *certmanager.Owner, in certmanager.Cluster) (subjects []Subject) {
	for _, request := range owner.Requests() {
		subject := Subject{Certificate: request.Certificate, Stage: certmanager.Predicted, shimFault: request.Fault}
		existing := in.CertificatesOfSecret(request.Secret.Namespace, request.Secret.Name)
		namesake := slices.IndexFunc(existing, func(cert *cmapi.Certificate) bool {
			return cert.Name == request.Secret.Name
		})
		switch {
		case request.Fault.Reason != "" && len(existing) > 0:
		case namesake < 0:
			subjects = append(subjects, subject)
		case !controls(owner, existing[namesake]):
			subject.shimFault = secretTaken(owner, request.Hosts, existing[namesake])
			if subject.Refused() {
				subjects = append(subjects, subject)
			}
		}
	}
	return subjects
}

// controls compares names, since manifests have no UIDs.
func controls(owner *certmanager.Owner, cert *cmapi.Certificate) bool {
	ref := certmanager.ControllerRef(cert)
	return ref != nil && ref.Kind == owner.Kind && ref.Name == owner.GetName()
}

// secretTaken finds the hosts that are left out because the shim does not touch another's Certificate.
func secretTaken(owner *certmanager.Owner, hosts []string, holder *cmapi.Certificate) finding.Finding {
	missing := uncovered(hosts, holder)
	if len(missing) == 0 {
		return finding.Finding{}
	}
	whose := "which no shim made"
	if ref := certmanager.ControllerRef(holder); ref != nil {
		whose = "which is for " + ref.Kind + " " + ref.Name
	}
	return finding.SecretTaken.Because(
		"%s asks for %s in Secret %s, but cert-manager adds no names to Certificate %s, %s; "+
			"name another Secret in this %s",
		owner, strings.Join(missing, ", "), holder.Name, holder.Name, whose, owner.Kind)
}

// An ownerRequest is a predicted Certificate, with the owner that asks for it.
type ownerRequest struct {
	Subject
	owner *certmanager.Owner
}

// leftOut evaluates the later of the owners that ask for one Certificate. Whichever
// the shim sees first gets it, so all is well if that one lists every host.
func leftOut(requests []ownerRequest) (subjects []Subject) {
	first := requests[0].Certificate
	all := certmanager.Names(first)
	for _, request := range requests[1:] {
		hosts := certmanager.Names(request.Certificate)
		request.shimFault = secretTaken(request.owner, hosts, first)
		if request.Refused() {
			subjects, all = append(subjects, request.Subject), append(all, hosts...)
		}
	}
	if slices.ContainsFunc(subjects, func(s Subject) bool { return coversAll(s.Certificate, all) }) {
		for i := range subjects {
			subjects[i].shimFault = subjects[i].shimFault.Likely()
		}
	}
	return subjects
}

func coversAll(cert *cmapi.Certificate, hosts []string) bool {
	names := certmanager.Names(cert)
	return !slices.ContainsFunc(hosts, func(host string) bool { return !covered(host, names) })
}

func uncovered(hosts []string, cert *cmapi.Certificate) []string {
	names := certmanager.Names(cert)
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return covered(host, names) })
}

func covered(host string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return certmanager.Covers(name, strings.ToLower(host)) })
}
