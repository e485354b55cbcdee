package fix

import (
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/policy/issuance"
)

// A request is all that one issuer annotation has the shim do. An override stops all of it or none.
type request struct {
	// host has the annotation, or had it.
	host *issuance.Host
	// certs are those that exist and, with no UID, those that the shim would make.
	certs []*cmapi.Certificate
}

type hostKey struct{ kind, namespace, name string }

func keyOf(host *issuance.Host) hostKey {
	return hostKey{host.Kind, host.GetNamespace(), host.GetName()}
}

// requestsOn groups a member's shim Certificates by the annotation behind them.
func requestsOn(member *fleet.Cluster, namespace string) (requests []request) {
	index := map[hostKey]int{}
	// A ListenerSet in any namespace may inherit the annotation, and has a say in its removal.
	for _, host := range judge.Hosts(member.Store) {
		certs := shimCertificates(member, host)
		if host.Kind == issuance.ListenerSetKind && !annotated(host) && host.Gateway != nil && annotated(host.Gateway) {
			host = issuance.FindHost(member.Store.View(), issuance.GatewayKind, host.Gateway.Namespace, host.Gateway.Name)
		}
		if len(certs) == 0 || namespace != "" && host.GetNamespace() != namespace {
			continue
		}
		i, found := index[keyOf(host)]
		if !found {
			i, index[keyOf(host)], requests = len(requests), len(requests), append(requests, request{host: host})
		}
		requests[i].certs = append(requests[i].certs, certs...)
	}
	return requests
}

func shimCertificates(member *fleet.Cluster, host *issuance.Host) []*cmapi.Certificate {
	certs := slices.DeleteFunc(fleet.Owned[*cmapi.Certificate](member, host), func(cert *cmapi.Certificate) bool {
		return !issuance.MadeByShim(cert, member.Store.View()) || issuance.Propagated(cert)
	})
	for _, wanted := range host.ShimCertificates() {
		if !slices.ContainsFunc(certs, func(cert *cmapi.Certificate) bool { return cert.Name == wanted.Name }) {
			certs = append(certs, wanted)
		}
	}
	return certs
}
