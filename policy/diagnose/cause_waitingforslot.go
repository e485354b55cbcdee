package diagnose

import (
	"cmp"
	"strconv"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"

	"github.com/certfence/certfence/policy/finding"
)

// waitingForSlot finds a Challenge that cert-manager has not started.
func waitingForSlot(c *Challenge) finding.Finding {
	taken, slots := len(c.pass.challenges().running), "its slots"
	switch rival := c.rival(); {
	case c.Status.Processing:
		return finding.Finding{}
	case rival != nil:
		return finding.WaitingForSlot.Because(
			"%s waits for Challenge %s/%s, as cert-manager runs one at a time for a name; fix that one first",
			c.name(), rival.Namespace, rival.Name)
	case c.pass.Namespace != "": // the Challenges of other namespaces may not have been read
	case taken == 0 || (c.pass.Controller().Known && taken < c.pass.Controller().Slots):
		return finding.WaitingForSlot.Because("cert-manager has not started on %s, though it has a free slot; %s",
			c.name(), cmp.Or(c.pass.componentDown(), "check that it is running, and read its log"))
	case c.pass.Controller().Known:
		slots = "all " + strconv.Itoa(c.pass.Controller().Slots) + " of its slots (--max-concurrent-challenges)"
	}
	return finding.WaitingForSlot.Because(
		"no check fails for %s, but cert-manager has not started on it: other Challenges hold %s", c.name(), slots)
}

// rival returns the Challenge that runs for the name while this one waits, or nil.
func (c *Challenge) rival() *cmacme.Challenge {
	if c.Status.Processing {
		return nil
	}
	return c.pass.challenges().running[nameAndType{c.Spec.DNSName, c.Spec.Type}]
}
