package history

import (
	"github.com/certfence/certfence/policy/finding"
)

// waitingForSlot finds a Challenge that cert-manager has not started.
func waitingForSlot(c *Challenge) finding.Finding {
	switch {
	case c.Status.Processing:
		return finding.Finding{}
	case c.Rival != nil:
		return finding.WaitingForSlot.Because(
			"%s waits for Challenge %s/%s, as cert-manager runs one at a time for a name; fix that one first",
			c.name(), c.Rival.Namespace, c.Rival.Name)
	case c.NoneRunning:
		return finding.WaitingForSlot.Because(
			"cert-manager has not started on %s, though no Challenge holds a slot; check that it is running, "+
				"and read its log", c.name())
	default:
		return finding.WaitingForSlot.Because(
			"no check fails for %s, but cert-manager has not started on it: other Challenges hold its slots", c.name())
	}
}
