package fix

import (
	"context"
	"fmt"
	"time"

	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/karmada"
	"github.com/certfence/certfence/policy/certmanager"
)

// A source is what puts the issuer annotation on a member's object.
type source struct {
	name string
	// blocker is set if the annotation has to come off there, and not by an override.
	blocker *why
}

const thenDelete = `"fix" can then delete the Certificates that are left`

// template returns the control plane's original of the request's owner, or nil if that is no copy.
func (p *planner) template(r *request) client.Object {
	template := p.ControlPlane.Store.Get(r.key)
	if template == nil || !certmanager.Propagated(r.owner) || !p.Karmada.Sends(p.member.KarmadaName, r.key, r.owner) {
		return nil
	}
	if uid := r.owner.GetAnnotations()[workv1alpha2.ResourceTemplateUIDAnnotation]; uid != "" && uid != string(template.GetUID()) {
		return nil
	}
	return template
}

// source returns the first source that an override cannot undo, or else the last. It has no name if the annotation is off.
func (p *planner) source(r *request) (s source) {
	template := p.template(r)
	for _, key := range activeTriggers(r.key.Kind, r.owner) {
		if s = p.sourceOf(r, template, key); s.blocker != nil {
			break
		}
	}
	return s
}

func (p *planner) sourceOf(r *request, template client.Object, key string) source {
	manager := karmada.ManagerOf(r.owner, key)
	if template != nil && !karmada.AddedOnMember(r.owner, key) {
		if adds := p.Karmada.Overriding(p.member.KarmadaName, template, key).Adds; adds.Name != "" {
			return source{describe(adds), because(otherOverride,
				"stop %s from adding the annotation %s; %s", describe(adds), key, thenDelete)}
		}
		if _, found := template.GetAnnotations()[key]; found {
			return source{name: "the control plane's " + string(r.key.Kind)}
		}
		if manager == "" {
			return source{name: "an override policy that was not read, or an earlier version of the " + string(r.key.Kind)}
		}
	}
	name := "something on the member, which its managedFields would show"
	if manager != "" {
		name = fmt.Sprintf("the field manager %q on the member", manager)
	} else if len(r.owner.GetManagedFields()) > 0 {
		name = "a mutating webhook or admission policy on the member"
	}
	return source{name, because(notFromControlPlane,
		"the annotation %s comes from %s, so no override removes it; stop it there and take it off; %s", key, name, thenDelete)}
}

// Advice says how to stop a member's shim from asking for a Certificate.
type Advice struct {
	// Source says where the issuer annotation comes from.
	Source string
	// Change is the next thing to do. It is to run fix only if fix would act.
	Change string
}

// Advise plans for one member, and returns the advice for each Certificate that its shims have made or ask for.
// The fleet must have a control plane.
func Advise(ctx context.Context, f *fleet.Fleet, member *fleet.Cluster, now time.Time) map[types.NamespacedName]Advice {
	p, advised := newPlanner(f, member, now), map[types.NamespacedName]Advice{}
	unread := notRead(member, f.Namespace)
	for _, r := range p.requests(ctx) {
		advice := Advice{
			Source: describe(r.key) + " has lost its issuer annotation, but cert-manager keeps the Certificate",
			Change: `the control plane or a copier supplies these too; run "certfence fix"`,
		}
		if s := p.source(r); s.name != "" {
			advice.Source = "the issuer annotation of " + describe(r.key) + " comes from " + s.name
		}
		if r.blocker != nil {
			advice.Change = r.blocker.Message
		} else if unread != nil {
			advice.Change = "take the annotation off the member's copy"
		}
		for _, cert := range r.certs {
			name := client.ObjectKeyFromObject(cert)
			if _, found := advised[name]; !found || exists(member, cert) {
				advised[name] = advice
			}
		}
	}
	return advised
}
