package diagnose

import (
	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"

	"github.com/certfence/certfence/policy/finding"
)

// waitingForSlot finds a Challenge that cert-manager has not started.
func waitingForSlot(c *Challenge) finding.Finding {
	switch rival := c.rival(); {
	case c.Status.Processing:
		return finding.Finding{}
	case rival != nil:
		return finding.WaitingForSlot.Because(
			"%s waits for Challenge %s/%s, as cert-manager runs one at a time for a name; fix that one first",
			c.name(), rival.Namespace, rival.Name)
	case len(c.pass.challenges().running) == 0 && c.pass.Namespace == "":
		return finding.WaitingForSlot.Because(
			"cert-manager has not started on %s, though no Challenge holds a slot; check that it is running, "+
				"and read its log", c.name())
	default:
		return finding.WaitingForSlot.Because(
			"no check fails for %s, but cert-manager has not started on it: other Challenges hold its slots", c.name())
	}
}

// rival returns the Challenge that runs for the name while this one waits, or nil.
func (c *Challenge) rival() *cmacme.Challenge {
	if c.Status.Processing {
		return nil
	}
	return c.pass.challenges().running[nameAndType{c.Spec.DNSName, c.Spec.Type}]
}
