package diagnose

import (
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// unexplained says how far a stuck issuance got.
func unexplained(i *Issuance) finding.Finding {
	if !i.Stuck() {
		return finding.Finding{}
	}
	if i.Open != nil {
		return finding.Unexplained.Because("the Challenge for %s does not finish: %s", i.Open.name(), i.progress())
	}
	return finding.Unexplained.Because("%s", i.progress())
}

// progress names the step at which the issuance stopped, and what usually stops it there.
func (i *Issuance) progress() string {
	const readLog = "read cert-manager's log"
	unfinished := func(challenge *cmacme.Challenge) bool { return challenge.Status.State != cmacme.Valid }
	external := certmanager.IssuerOf(i.Certificate).Group
	stall, down := i.cure(stalled, i.Complaint()), i.componentDown()
	switch {
	case down != "":
		return down
	case i.Open != nil && !i.Open.byDNS() && !i.Open.routedHere() && i.Open.selfCheckFails():
		// Such a solver has no Pod, and its route is not cert-manager's.
		return "another controller answers this cluster's challenges; " +
			"check that it has made a route for this one, and that the route has reached the edge"
	case i.Open != nil:
		if cure, known := lookUp(misanswered, i.Open.Status.Reason); known {
			return cure
		}
		return readLog
	case i.Unstored:
		return "the certificate has been signed, but cert-manager has not stored it; " +
			"check that it may write the Secret, and read its log"
	case stall != "" && i.Request != nil && i.Order == nil:
		return stall + "; if that is done, delete CertificateRequest " + i.Request.Name + " to start again"
	case stall != "":
		return stall
	case len(i.Challenges) > 0 && !slices.ContainsFunc(i.Challenges, unfinished):
		return "every Challenge is valid, but the Order does not finish; delete the Order to place a new one"
	case i.Order != nil && i.Order.Status.State == "":
		return "the CA has not answered Order " + i.Order.Name +
			"; check that cert-manager can reach it, and " + readLog
	case i.Order != nil:
		return "Order " + i.Order.Name + " is " + string(i.Order.Status.State) + "; read its Events"
	case i.Request != nil && external != "" && i.requestCondition(cmapi.CertificateRequestConditionReady).Type == "":
		return "no issuer of the API group " + external + " has taken up CertificateRequest " + i.Request.Name +
			"; correct the issuer's group, or check that its controller runs"
	case i.Request != nil:
		return "CertificateRequest " + i.Request.Name + " waits for " + i.describeIssuer()
	case len(i.Certificate.Status.Conditions) == 0:
		return "cert-manager has written no status, so check that it is running, and that it may take its leader Lease"
	case i.sees(cluster.CertificateRequest):
		return "cert-manager has made no CertificateRequest; read the Certificate's Events, " +
			"and check cert-manager's webhook"
	default:
		return "it has not issued"
	}
}
