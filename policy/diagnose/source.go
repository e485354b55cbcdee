package diagnose

import (
	"cmp"
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

// maxGuesses bounds the Certificates that are compared with one Secret.
const maxGuesses = 16

// offers are the annotations by which a Secret asks to be copied to other namespaces.
var offers = []struct{ annotation, copier string }{
	{"reflector.v1.k8s.emberstack.com/reflection-allowed", "reflector"},
	{"replicator.v1.mittwald.de/replicate-to", "replicator"},
	{"replicator.v1.mittwald.de/replicate-to-matching", "replicator"},
}

func (s *Secret) findSource() (source *Secret, guessed bool) {
	p, controlPlane := s.pass, s.pass.controlPlane()
	switch {
	case s.Certificate != nil:
		return nil, false
	case s.Copier.Source.Name != "" && s.Copier.Source != s.Name:
		return p.Secret(s.Copier.Source), false
	case controlPlane != nil && (s.Copier.Name == certmanager.Karmada || !s.Exists):
		if source = controlPlane.Secret(s.Name); source.Exists || source.Certificate != nil || s.Exists {
			return source, false
		}
	}
	for pass := p; pass != nil; pass = pass.controlPlane() {
		likely := pass.likelySources()
		for _, cert := range slices.Concat(likely[s.Name.Name], likely[cmp.Or(s.Names()...)]) {
			if source = pass.Secret(certmanager.SecretOf(cert)); source.Certificate != nil && s.resembles(source) {
				// replicator names no source on a copy that it pushes, but keeps the name.
				pushed := s.Copier.Name != "" && s.Copier.Name == source.offeredTo() && s.Name.Name == source.Name.Name
				return source, !pushed
			}
		}
	}
	return nil, false
}

// indexLikelySources returns a few Certificates for each Secret's name, and for each hostname.
func (p *Pass) indexLikelySources() map[string][]*cmapi.Certificate {
	index := map[string][]*cmapi.Certificate{}
	for _, cert := range cluster.List[*cmapi.Certificate](p.View(), "") {
		for _, key := range append(certmanager.Names(cert), cert.Spec.SecretName) {
			if key != "" && len(index[key]) < maxGuesses {
				index[key] = append(index[key], cert)
			}
		}
	}
	return index
}

// resembles reports whether the Secret is probably a copy of another. A certificate that was bought for the same
// names is none, so one without the marks of a copier or of cert-manager must also have the other's lifetime.
func (s *Secret) resembles(source *Secret) bool {
	sameName := s.Name.Name == source.Name.Name
	if s.Missing {
		return sameName && source.pass == s.pass && source.offeredTo() != ""
	}
	names, sourceNames := s.Names(), source.Names()
	if !s.Parsed || len(names) == 0 || (!sameName && len(names) != len(sourceNames)) ||
		slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(sourceNames, name) }) {
		return false
	}
	marked := s.Copier.Name != "" || s.object.Annotations[cmapi.CertificateNameKey] != ""
	return marked || (s.lifetime()-source.lifetime()).Abs() < source.lifetime()/50
}

func (s *Secret) lifetime() time.Duration { return s.Leaf.NotAfter.Sub(s.Leaf.NotBefore) }

// offeredTo names the copier that the Secret asks to copy it, or returns "".
func (s *Secret) offeredTo() string {
	for _, offer := range offers {
		if s.Exists && !slices.Contains([]string{"", "false"}, s.object.Annotations[offer.annotation]) {
			return offer.copier
		}
	}
	return ""
}

// Behind reports whether the Secret's source has a certificate that it lacks.
func (s *Secret) Behind() bool {
	source, guessed := s.Source()
	switch {
	case source == nil || source.Leaf == nil:
		return false
	case s.Missing || s.Temporary:
		return true
	case s.Leaf == nil:
		return false
	default:
		reissued := !guessed && s.Parsed && source.Parsed && source.Leaf.NotBefore.After(s.Leaf.NotBefore)
		return reissued || source.Leaf.NotAfter.After(s.Leaf.NotAfter)
	}
}

// Original returns the Secret's source if that is certain, has the same certificate as far as is known, and is
// diagnosed itself. Otherwise it returns nil.
func (s *Secret) Original() *Secret {
	source, guessed := s.Source()
	if source == nil || guessed || s.Behind() || s.Invalid != nil {
		return nil
	}
	p := source.pass
	same := s.Leaf == nil || (source.Leaf != nil && source.Leaf.NotAfter.Equal(s.Leaf.NotAfter))
	diagnosed := p.uses()[source.Name] != nil || (p.reportsOn(source.Name.Namespace) && (source.Certificate != nil || p == s.pass))
	// A source that names a source of its own could be in a circle, in which each leaves it to the next.
	if !same || !diagnosed || source.Copier.Source.Name != "" || (source.Missing && source.Certificate == nil) {
		return nil
	}
	return source
}

// origin follows copies to the Secret that is none, or else returns the last one known.
func (s *Secret) origin() *Secret {
	for range maxChain {
		if source, guessed := s.Source(); source != nil && !guessed {
			s = source
		}
	}
	return s
}

// Renewed reports whether a Certificate will renew the Secret, or its certain source.
func (s *Secret) Renewed() bool {
	cert := s.origin().Certificate
	return cert != nil && (cert.Spec.Renewal == nil || cert.Spec.Renewal.Policy != cmapi.CertificateRenewalPolicyDisabled)
}

// RenewalTime returns when cert-manager means to renew the Secret or its certain source, or nil.
func (s *Secret) RenewalTime() *time.Time {
	if cert := s.origin().Certificate; s.Renewed() && cert.Status.RenewalTime != nil {
		return new(cert.Status.RenewalTime.UTC())
	}
	return nil
}

// handMade reports whether nothing is known to write the Secret.
func (s *Secret) handMade() bool { return s.Exists && s.Certificate == nil && s.Copier.Name == "" }
