package engine

import (
	"crypto/x509"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/policy/topology"
)

// An Overwrite is a change that cert-manager makes to the certificate in a Secret.
type Overwrite struct {
	// Certificate is the one that cert-manager writes for.
	Certificate *cmapi.Certificate
	// Secret is the stored one, with no data but tls.crt.
	Secret *corev1.Secret
	// New is the tls.crt to be written.
	New []byte
}

// EvaluateOverwrite keeps cert-manager from overwriting a copy. Unless the Secret is a copy, the result has no finding.
// Neither topology.scope nor topology.action applies, since the two writers would undo each other's work without end.
//
// replaces is true for the one write that is admitted over a copy that is of no more use. Record it on the
// Certificate with [stored.ReplacedCopy], so that no second write follows if the copier puts that copy back.
func (e Engine) EvaluateOverwrite(w Overwrite) (r CheckResult, replaces bool) {
	r = CheckResult{Decision: Allowed(finding.Outcome{}), Mode: e.mode(policy.TopologyCheck), Does: policy.Allow}
	copier, _ := certmanager.CopierOf(w.Secret)
	if !copier.Certain || r.Mode == policy.Disabled {
		return r, false
	}
	r.Decision, r.Deliberate = Allowed(finding.Whole(topology.OverwritesCopy(w.Certificate, copier))), true
	switch why := whyReplace(parseLeaf(w.Secret.Data[corev1.TLSCertKey]), parseLeaf(w.New), e.Now); {
	case e.exempts(w.Certificate):
		r.Exempt, r.AllowedBecause = true, Exempt
	case why == "":
		r.Action = policy.Reject
	case stored.CopyCameBack(w.Certificate, w.Secret):
		r.Action, r.HeldBecause = policy.Reject, why+", but "+copier.Name+" put it back after it was replaced; renew its source"
	default:
		r.AllowedBecause, replaces = why+", so it is replaced once", e.Enforces(policy.TopologyCheck)
	}
	return applyMode(r, e.Policy), replaces
}

// exempts reports whether exemptions cover every name of the Certificate.
func (e Engine) exempts(cert *cmapi.Certificate) bool {
	names := certmanager.Names(cert)
	if len(names) == 0 {
		names = []string{""}
	}
	return !slices.ContainsFunc(names, func(name string) bool {
		return !e.Policy.Excuses(cert.Namespace, certmanager.IssuerOf(cert), name, e.Now)
	})
}

// whyReplace says why the next certificate would serve better than the copy, or returns "". An unreadable one is nil.
func whyReplace(copied, next *x509.Certificate, now time.Time) string {
	switch {
	case copied == nil:
		return "the copy is unreadable"
	case now.After(copied.NotAfter):
		return "the copy has expired"
	case next == nil || now.Before(certmanager.LastSixthOf(copied.NotBefore, copied.NotAfter)):
		return ""
	case next.NotAfter.After(copied.NotAfter) && !selfSigned(next) && coversNamesOf(next, copied):
		return "the copy is about to expire"
	default:
		return ""
	}
}

// parseLeaf returns the first certificate in PEM text, or nil.
func parseLeaf(text []byte) *x509.Certificate {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			leaf, _ := x509.ParseCertificate(block.Bytes)
			return leaf
		}
	}
	return nil
}

func selfSigned(leaf *x509.Certificate) bool {
	return leaf.CheckSignature(leaf.SignatureAlgorithm, leaf.RawTBSCertificate, leaf.Signature) == nil
}

func coversNamesOf(leaf, other *x509.Certificate) bool {
	lacksName := func(hostname string) bool {
		return !slices.ContainsFunc(leaf.DNSNames, func(name string) bool {
			return certmanager.Covers(strings.ToLower(name), strings.ToLower(hostname))
		})
	}
	lacksAddress := func(address net.IP) bool { return !slices.ContainsFunc(leaf.IPAddresses, address.Equal) }
	return !slices.ContainsFunc(other.DNSNames, lacksName) && !slices.ContainsFunc(other.IPAddresses, lacksAddress)
}
