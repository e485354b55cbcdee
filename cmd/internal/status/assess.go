package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
)

const (
	// downAfter is longer than another replica takes to replace a leader that died, which is up to 20 s.
	downAfter = 30 * time.Second
	// handover is how long a replica may take to pick up a released Lease, and then to publish.
	handover = 10 * time.Second
	// startup is how long a new leader may take to become ready.
	startup = time.Minute
	// exemptionNotice is how long before its end an exemption is pointed out.
	exemptionNotice = 14 * 24 * time.Hour
)

// assess says what can be told from one cluster alone.
func assess(name string, role policy.Role, seen *observation) *Cluster {
	c := &Cluster{Name: name, Role: cmp.Or(seen.registeredRole(), role)}
	if seen.mutating == nil && seen.validating == nil && !seen.leaderAlive() {
		c.State = Absent
		return c
	}
	if seen.statusIsCurrent() {
		c.Role, c.Published = seen.status.Role, publishedFrom(seen.status)
	}
	c.assessState(seen)
	switch {
	case c.Published != nil:
		c.assessPolicy(seen.now)
		c.assessIssuance(seen.status)
		c.Notes = slices.Concat(c.Notes, seen.status.Warnings, policy.Unlabelled(seen.unlabelled...))
	case c.State != Running:
	case seen.status == nil && !seen.caWasInjected() && seen.within(startup, seen.lease.Spec.AcquireTime):
		c.notef("has just started, and has published no status yet; if that lasts a minute, it may not write ConfigMap %s/%s",
			seen.namespace, stored.StatusConfigMap)
	default:
		c.notef("publishes no status: it runs an older version, or may not write ConfigMap %s/%s; "+
			"upgrade it with its chart", seen.namespace, stored.StatusConfigMap)
	}
	return c
}

func (c *Cluster) assessState(seen *observation) {
	const consequence = "the API server admits everything unchecked"
	c.State = Down
	switch {
	case seen.lease == nil && seen.status == nil && seen.caWasInjected():
		c.State = Unknown
		c.notef("has no Lease in namespace %s: it runs an older version without --leader-elect, "+
			"or in another namespace; give that as --policy-namespace", seen.namespace)
	case seen.lease == nil || seen.lease.Spec.RenewTime == nil:
		c.problemf("is registered, but no replica has a Lease in namespace %s, so %s; look at its pods",
			seen.namespace, consequence)
	case !seen.leaderAlive():
		c.problemf("has had no leader for %s, so %s; look at its pods",
			duration.HumanDuration(seen.now.Sub(seen.lease.Spec.RenewTime.Time)), consequence)
	case seen.mutating == nil || seen.validating == nil:
		c.problemf("runs, but the API server does not call it: it lacks %s; apply its manifests again", seen.missing())
	case c.Published == nil:
		c.State = Running
	case seen.status.Starting, seen.status.Unready != "" && seen.within(startup, seen.lease.Spec.AcquireTime):
		c.State = Running
		c.notef("has just started, and the API server has not reached its webhooks yet; look again in half a minute")
	case seen.status.Unready != "":
		c.problemf("is not ready: %s; look at its pods", finding.Printable(seen.status.Unready, 500))
	case seen.status.Bypassed && seen.distrust() != nil:
		c.problemf("runs, but the API server does not trust its certificate (%v); "+
			"give both webhook configurations the caBundle that signed it, as the chart's tls.caBundle does", seen.distrust())
	case seen.status.Bypassed:
		c.problemf("runs, but the API server cannot reach its webhooks; " +
			"check that the network lets it reach the pods' port")
	default:
		c.State = Running
	}
}

func (c *Cluster) assessPolicy(now time.Time) {
	for _, source := range c.sources {
		if source.Error != "" {
			c.problemf("policy %s is invalid: %s", source.Name, source.Error)
		}
	}
	if c.Contradicted > 0 {
		c.notef("%s issued although certfence said that it could not; "+
			"read the VerdictContradicted Events before you enforce", finding.Count(c.Contradicted, "Certificate"))
	}
	for _, exemption := range c.Policy.Exemptions {
		end, ends := exemption.End()
		if left := end.Sub(now); ends && left > 0 && left <= exemptionNotice {
			c.notef("the exemption %s ends at %s", describeExemption(exemption), finding.Moment(end))
		}
	}
}

func (c *Cluster) assessIssuance(status *stored.Status) {
	for _, resolvers := range status.FailingResolvers {
		c.problemf("its resolvers fail (%s), so new Orders are admitted unchecked, and held ones stay held "+
			"for up to 6 hours; check that its pods can reach them, or change preflight.resolvers",
			finding.Printable(resolvers, 200))
	}
	if status.SlotsUsed > 0 {
		c.problemf("%d of cert-manager's %d challenge slots are taken, and no ACME certificate issues when all are; "+
			`run "certfence scan" to see what holds them`, status.SlotsUsed, status.Slots)
	}
	if !status.WatchesSecrets && c.State == Running && c.Role != policy.ControlPlane { // which serves no traffic
		c.notef("the certificates that listeners serve are not watched, so a stale or expiring copy raises no alert; " +
			`set the chart's rbac.readSecrets, or run "certfence scan" on a schedule`)
	}
}

func describeExemption(e policy.Exemption) string {
	text := "of " + cmp.Or(finding.Abridge(slices.Concat(e.Namespaces, e.Issuers, e.Hostnames), 3), "everything")
	if e.Why != "" {
		text += " (" + finding.Printable(e.Why, 60) + ")"
	}
	return text
}

func (o *observation) holder() string { return ptr.Deref(o.lease.Spec.HolderIdentity, "") }

func (o *observation) within(limit time.Duration, of *metav1.MicroTime) bool {
	return of != nil && o.now.Sub(of.Time) <= limit
}

func (o *observation) leaderAlive() bool {
	if o.lease == nil {
		return false
	}
	if o.holder() == "" {
		return o.within(handover, o.lease.Spec.RenewTime)
	}
	return o.within(downAfter, o.lease.Spec.RenewTime)
}

// statusIsCurrent is false if a leader that publishes nothing has taken over, as after a downgrade.
func (o *observation) statusIsCurrent() bool {
	if o.status == nil || o.lease == nil {
		return o.status != nil
	}
	return o.holder() == "" || o.holder() == o.status.Leader || o.within(handover, o.lease.Spec.AcquireTime)
}

func (o *observation) registeredRole() policy.Role {
	if o.validating == nil {
		return ""
	}
	return policy.Role(o.validating.Labels["certfence.io/role"])
}

// caWasInjected shows that a replica of an older version has run here. Current ones disown the bundle.
func (o *observation) caWasInjected() bool {
	isOurs := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == "certfence" }
	return o.validating != nil && slices.ContainsFunc(o.validating.ManagedFields, isOurs)
}

func (o *observation) missing() string {
	var kinds []string
	if o.mutating == nil {
		kinds = append(kinds, "MutatingWebhookConfiguration")
	}
	if o.validating == nil {
		kinds = append(kinds, "ValidatingWebhookConfiguration")
	}
	return "the " + strings.Join(kinds, " and ") + " " + o.registration
}
