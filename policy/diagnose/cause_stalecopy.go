package diagnose

import (
	"cmp"
	"time"

	"github.com/certfence/certfence/policy/finding"
)

// copyGrace is how long a copier may take.
const copyGrace = 15 * time.Minute

// staleCopy finds a copy that is missing or behind its source. For a copy of a copy it names the step that lags.
func staleCopy(s *Secret) finding.Finding {
	lagging := s
	for range maxChain {
		if source, guessed := lagging.Source(); source != nil && !guessed && !lagging.Behind() {
			lagging = source
		}
	}
	if !lagging.Behind() || lagging.leftToDelivery() {
		return finding.Finding{}
	}
	source, guessed := lagging.Source()
	// There is no grace for a copy that has expired while its source is valid.
	if s.pass.Now.Sub(lagging.dueSince()) < copyGrace && (!s.Expired() || source.Expired()) {
		return finding.Finding{}
	}

	var seen string
	switch {
	case lagging.Missing:
		seen = "does not exist"
	case lagging.Leaf == nil:
		seen = "holds a temporary certificate"
	case lagging.Expired():
		seen = "expired at " + finding.Moment(lagging.Leaf.NotAfter)
	default:
		seen = "expires at " + finding.Moment(lagging.Leaf.NotAfter)
	}
	kind := "source"
	if guessed {
		kind = "likely source"
	}
	f := finding.StaleCopy.Because("%s %s, but its %s, %s, has a newer certificate, until %s; %s",
		lagging.describe(), seen, kind, source.describeFrom(lagging), finding.Moment(source.Leaf.NotAfter),
		lagging.howToUpdate())
	if guessed {
		return f.Likely()
	}
	return f
}

// overwritten finds a Secret with an older certificate than the one that its Certificate reports.
func overwritten(s *Secret) finding.Finding {
	cert := s.Certificate
	if cert == nil || s.Leaf == nil || !Settled(cert) || cert.Status.NotBefore == nil ||
		!cert.Status.NotBefore.After(s.Leaf.NotBefore) || s.pass.Now.Sub(cert.Status.NotBefore.Time) < copyGrace+backdating {
		return finding.Finding{}
	}
	return finding.StaleCopy.Because("%s holds a certificate that ends at %s, though the Certificate reports a newer one; "+
		"stop %s from writing the Secret, and check that cert-manager is running",
		s.describe(), finding.Moment(s.Leaf.NotAfter), cmp.Or(s.Copier.Name, "anything else"))
}

// howToUpdate names the copier of a Secret that is Behind.
func (s *Secret) howToUpdate() string {
	source, guessed := s.Source()
	switch copier := cmp.Or(s.Copier.Name, source.offeredTo()); {
	case source.pass != s.pass && !guessed:
		return "Karmada has not delivered that, so read the status of the Secret's Work, " +
			"and check that Karmada's controller-manager and any agent are running"
	case copier == "":
		return "nothing is known to copy it, so copy it again or give it a Certificate of its own"
	default:
		return copier + " has not delivered that, so check that it runs, and that it copies from there to here"
	}
}

// leftToDelivery reports whether a member has no copy of the control plane's Secret for a reason that Karmada's
// objects show. secretNotPropagated gives that reason.
func (s *Secret) leftToDelivery() bool {
	p := s.pass
	return s.Copier.Name == "" && len(s.use().listeners) > 0 && p.IssuedOnControlPlane(s.Name) != nil &&
		p.Karmada.Undelivered(p.ctx, s.Name, "").Found()
}

// dueSince is when the source got its certificate or, if later, when a missing copy was first needed.
func (s *Secret) dueSince() time.Time {
	source, _ := s.Source()
	since := source.writtenAt()
	if listeners := s.use().listeners; s.Missing && len(listeners) > 0 {
		return later(since, listeners[0].Owner.GetCreationTimestamp().Time)
	}
	return since
}
