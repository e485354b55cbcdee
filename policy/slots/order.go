// Package slots frees the challenge slots that stuck Orders hold. cert-manager never gives up on a Challenge
// that fails its self-check, and makes a deleted Challenge or Order again. So an Order is deleted only
// if certfence will hold its replacement. The leader and "certfence fix --clear-orders" share this package.
package slots

import (
	"cmp"
	"context"
	"slices"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// An Order has an unsolved Challenge, and cert-manager would replace it if it were deleted.
type Order struct {
	*cmacme.Order
	Certificate *cmapi.Certificate
	Request     *cmapi.CertificateRequest
	Challenges  []*cmacme.Challenge
}

// Pending returns false for an Order that has moved on, or that nothing would replace.
func Pending(view *cluster.View, order *cmacme.Order) (o Order, found bool) {
	if order == nil || order.DeletionTimestamp != nil || order.Status.State != cmacme.Pending {
		return o, false
	}
	o = Order{Order: order, Request: cluster.Controller[*cmapi.CertificateRequest](view, order)}
	if o.Request == nil || o.Request.DeletionTimestamp != nil {
		return o, false
	}
	o.Certificate, o.Challenges = view.CertificateOfRequest(o.Request), cluster.Owned[*cmacme.Challenge](view, order)
	return o, o.Certificate != nil && o.Certificate.DeletionTimestamp == nil &&
		slices.ContainsFunc(o.Challenges, certmanager.Open)
}

// Used counts the Challenges that hold a slot.
func Used(challenges []*cmacme.Challenge) (count int) {
	for _, challenge := range challenges {
		if challenge.Status.Processing {
			count++
		}
	}
	return count
}

// A Candidate is an Order with what the webhook would do about its replacement.
type Candidate struct {
	Namespace, Name, Request string
	UID                      types.UID
	// Expiry is that of the current certificate, or zero.
	Expiry time.Time

	// Reason is that of its Fail, or "" if it has none.
	Reason finding.Reason
	// Unsure is true if the Order was let through, so that its replacement is held only once that is recorded.
	Unsure bool
	// Skipped says why the Fail is not acted on.
	Skipped string
}

// Clearable reports whether the replacement would be held.
func (c Candidate) Clearable() bool { return c.Reason != "" && c.Skipped == "" }

// Evaluate runs the checks as the webhook would for the Order's replacement. An unsure Fail is skipped until
// cert-manager confirms it, by getting stuck on a name that has it. stuck says whether a Challenge has failed for long enough.
func (o Order) Evaluate(
	ctx context.Context, e engine.Engine, view *cluster.View, stuck func(*cmacme.Challenge) bool,
) Candidate {
	c := Candidate{Namespace: o.Namespace, Name: o.Name, Request: o.Request.Name, UID: o.UID}
	if expiry := o.Certificate.Status.NotAfter; expiry != nil {
		c.Expiry = expiry.Time
	}
	// A redirect may have changed the Order's issuer, and its replacement starts from the request's.
	cert := certmanager.AsOrdered(o.Certificate, o.Order)
	cert.Spec.IssuerRef = cmp.Or(o.Request.Spec.IssuerRef, o.Spec.IssuerRef)
	report := e.Evaluate(ctx, engine.Subject{Certificate: cert, Stage: certmanager.OrderCreate}, view)
	for _, checked := range []*engine.CheckResult{report.Topology, report.Preflight} {
		confirms := func(challenge *cmacme.Challenge) bool {
			return stuck(challenge) && slices.Contains(checked.Failing, certmanager.ChallengeName(challenge))
		}
		switch {
		case checked == nil || checked.Verdict != finding.Fail:
		case checked.Denies():
			c.Reason, c.Unsure, c.Skipped = checked.Cause.Reason, false, ""
			return c
		case checked.Unsure && checked.Mode == policy.Enforce && !e.Policy.Paused &&
			slices.ContainsFunc(o.Challenges, confirms):
			c.Reason, c.Unsure, c.Skipped = checked.Cause.Reason, true, ""
		case c.Reason != "":
		case checked.Mode != policy.Enforce:
			c.Reason, c.Skipped = checked.Cause.Reason, "the mode is "+string(checked.Mode)
		case checked.Unsure && !e.Policy.Paused:
			c.Reason = checked.Cause.Reason
			c.Skipped = "it may issue all the same, and no name with that Fail has been stuck for 5 minutes yet"
		default:
			c.Reason, c.Skipped = checked.Cause.Reason, cmp.Or(checked.AllowedBecause, "it is redirected to "+checked.RedirectedTo)
		}
	}
	return c
}
