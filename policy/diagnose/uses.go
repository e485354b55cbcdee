package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

// A use is what depends on a Secret. It is empty for a copy whose users are out of sight.
type use struct {
	listeners []*Listener
	// issuer names a CA issuer that signs with it, and fallback an ingress controller that serves it by default.
	issuer, fallback string
	mounts           []mount
}

func (p *Pass) usesByListeners() map[types.NamespacedName]*use {
	uses := map[types.NamespacedName]*use{}
	for _, l := range TLSListeners(p.View(), p.Namespace) {
		uses[l.Secret] = cmp.Or(uses[l.Secret], &use{}) // it may be in another namespace
		uses[l.Secret].listeners = append(uses[l.Secret].listeners, l)
	}
	return uses
}

func (p *Pass) indexUses() map[types.NamespacedName]*use {
	uses, view := p.usesByListeners(), p.View()
	of := func(name types.NamespacedName) *use {
		u := cmp.Or(uses[name], &use{})
		if p.reportsOn(name.Namespace) {
			uses[name] = u
		}
		return u
	}
	for _, kind := range []cluster.Kind{cluster.Issuer, cluster.ClusterIssuer} {
		for _, issuer := range view.Store().Objects(kind) {
			if name, found := p.signingSecretOf(issuer.(cmapi.GenericIssuer)); found {
				of(name).issuer = fmt.Sprintf("%s %q", kind, issuer.GetName())
			}
		}
	}
	for _, nginx := range p.workloads()[edgePrograms["ingress-nginx"]] {
		for _, arg := range nginx.Args {
			value, found := strings.CutPrefix(arg, "--default-ssl-certificate=")
			if namespace, name, _ := strings.Cut(value, "/"); found {
				namespace = strings.Replace(namespace, "$(POD_NAMESPACE)", nginx.Deployment.Namespace, 1)
				of(types.NamespacedName{Namespace: namespace, Name: name}).fallback = nginx.String()
			}
		}
	}
	for _, name := range p.Sent(func(*cmapi.Certificate) bool { return true }) {
		of(name)
	}
	// An API server's Secrets are never listed, so only files have more to show.
	mounts := p.indexMounts()
	for _, secret := range cluster.All[*corev1.Secret](view.Store()) {
		name := client.ObjectKeyFromObject(secret)
		_, copied := certmanager.CopierOf(secret)
		if len(secret.Data[corev1.TLSCertKey]) > 0 && (copied || mounts[name] != nil) {
			of(name)
		}
	}
	for name, mounted := range mounts {
		if uses[name] != nil || certmanager.WriterOf(view, name) != nil {
			of(name).mounts = mounted
		}
	}
	return uses
}

// Sent names the Secrets that Karmada sends to this member, of those Certificates of the control plane that match.
func (p *Pass) Sent(matches func(*cmapi.Certificate) bool) (names []types.NamespacedName) {
	if p.Karmada == nil {
		return nil
	}
	for _, cert := range cluster.List[*cmapi.Certificate](p.Karmada.View(p.ctx), p.Namespace) {
		name := certmanager.SecretOf(cert)
		if matches(cert) && p.Karmada.Sends("Secret", &metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}) {
			names = append(names, name)
		}
	}
	return names
}

func (s *Secret) use() *use { return cmp.Or(s.pass.uses()[s.Name], &use{}) }

// Hostnames returns those that listeners serve with the Secret.
func (s *Secret) Hostnames() (hostnames []string) {
	for _, l := range s.use().listeners {
		hostnames = append(hostnames, l.Hostnames...)
	}
	slices.Sort(hostnames)
	return slices.Compact(hostnames)
}

// OtherSecrets returns, in order, those that no Certificate of the report writes,
// and that are in use, or are the source of one that is.
func (p *Pass) OtherSecrets() []*Secret {
	secrets := slices.Concat(each(p.ctx, slices.Collect(maps.Keys(p.uses())), func(name types.NamespacedName) []*Secret {
		s := p.Secret(name)
		return []*Secret{s, s.Original()}
	})...)
	secrets = slices.DeleteFunc(secrets, func(s *Secret) bool {
		return s == nil || s.pass != p || (s.Certificate != nil && p.reportsOn(s.Name.Namespace))
	})
	slices.SortFunc(secrets, func(a, b *Secret) int {
		return cmp.Or(cmp.Compare(a.Name.Namespace, b.Name.Namespace), cmp.Compare(a.Name.Name, b.Name.Name))
	})
	return slices.Compact(secrets)
}

// describe names the Secret in a message, with what it is for.
func (s *Secret) describe() string {
	text := "Secret " + s.Name.String()
	if s.Certificate != nil {
		return text
	}
	switch use := s.use(); {
	case len(use.listeners) > 0:
		return text + ", which " + use.listeners[0].describeOwner() + " serves,"
	case use.issuer != "":
		return text + ", which " + use.issuer + " signs with,"
	case use.fallback != "":
		return text + ", which " + use.fallback + " serves by default,"
	default:
		return text
	}
}

// describeFrom names the Secret in a message about another, which may be in another cluster.
func (s *Secret) describeFrom(other *Secret) string {
	text := "Secret " + s.Name.String()
	if s.Certificate != nil {
		text += " (Certificate " + s.Certificate.Name + ")"
	}
	if s.pass != other.pass {
		text += " on " + s.Cluster()
	}
	return text
}
