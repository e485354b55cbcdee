package fix

import (
	"cmp"
	"context"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/diagnose"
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
	for _, key := range certmanager.ActiveTriggers(r.key.Kind, r.owner) {
		if s = p.sourceOf(r, template, key); s.blocker != nil {
			break
		}
	}
	return s
}

func (p *planner) sourceOf(r *request, template client.Object, key string) source {
	by, certain := diagnose.AnnotatedOnMember(r.owner, key)
	if template != nil && !certain {
		if adds := p.Karmada.Overriding(p.member.KarmadaName, template, key).Adds; adds.Name != "" {
			return source{adds.String(), because(otherOverride,
				"stop %s from adding the annotation %s; %s", adds, key, thenDelete)}
		}
		if _, found := template.GetAnnotations()[key]; found {
			return source{name: "the control plane"}
		}
		if by == "" {
			return source{name: "an override policy that was not read, or an earlier version of the " + string(r.key.Kind)}
		}
	}
	by = cmp.Or(by, "this member")
	return source{by, because(notFromControlPlane,
		"stop %s from adding the annotation %s, and take it off there, as no override can; %s", by, key, thenDelete)}
}

// Advise plans for one member, and returns what ends each Certificate of an owner
// that serves a Secret from elsewhere. It recommends fix only where fix would act.
func Advise(ctx context.Context, f *fleet.Fleet, member *fleet.Cluster) map[types.NamespacedName]*diagnose.Advice {
	p, advised := newPlanner(f, member), map[types.NamespacedName]*diagnose.Advice{}
	readable := notRead(member, f.Namespace) == nil
	for _, r := range p.requests(ctx) {
		if !slices.ContainsFunc(r.certs, func(cert *cmapi.Certificate) bool { return p.suppliedElsewhere(ctx, cert) }) {
			continue
		}
		advice := p.advise(r, readable)
		for _, cert := range r.certs {
			if name := client.ObjectKeyFromObject(cert); advised[name] == nil || exists(member, cert) {
				advised[name] = advice
			}
		}
	}
	return advised
}

// suppliedElsewhere reports whether the member, by issuing the Certificate, may overwrite what another cluster issues.
func (p *planner) suppliedElsewhere(ctx context.Context, cert *cmapi.Certificate) bool {
	name := certmanager.SecretOf(cert)
	secret, known := p.member.Reader.View(ctx).Secret(name.Namespace, name.Name)
	_, copied := certmanager.CopierOf(secret)
	return copied || (!known && certmanager.FoundSecret(cert)) || certmanager.WriterOf(p.ControlPlane.Reader.View(ctx), name) != nil
}

func (p *planner) advise(r *request, readable bool) *diagnose.Advice {
	s, advice := p.source(r), &diagnose.Advice{}
	switch {
	case s.name == "":
		advice.Source = r.key.String() + " no longer asks for it"
	case r.blocker == nil || s.blocker == nil || *r.blocker != *s.blocker:
		advice.Source = "the issuer annotation of " + r.key.String() + " comes from " + s.name
	}
	switch {
	case r.blocker != nil:
		advice.Change = r.blocker.Message
	case readable:
		advice.Change, advice.ByFix = `run "certfence fix"`, true
	default:
		advice.Change = "take the annotation off the member's copy, and delete the Certificate"
	}
	return advice
}
