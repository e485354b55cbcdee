package check

import (
	"maps"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/tree"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// undefinedIssuer returns a Fail if the issuer is certain not to exist.
func (c *checker) undefinedIssuer(asking *tree.Object, issuer cluster.Key) finding.Finding {
	const namesListed = 5
	defined, certain := c.tree.Undefined(asking, issuer)
	if !certain || (c.live != nil && slices.ContainsFunc(c.live.Store.Objects(issuer.Kind),
		func(o client.Object) bool { return o.GetName() == issuer.Name })) {
		return finding.Finding{}
	}
	return finding.IssuerNotFound.Because("no file defines %s %q, only %s; correct the name, add the issuer, "+
		"or name it in a comment if it comes from elsewhere",
		issuer.Kind, issuer.Name, finding.Abridge(defined, namesListed)).As(finding.Fail)
}

// checkRequests returns the faults that show in Helm values without rendering them.
func (c *checker) checkRequests() (results []result) {
	for _, request := range c.tree.Requests {
		f := c.undefinedIssuer(request.Object, request.Issuer)
		meta := &metav1.ObjectMeta{Annotations: maps.Clone(request.Annotations)}
		delete(meta.Annotations, "kubernetes.io/tls-acme") // it works on an Ingress, which these mostly become
		if mistake := certmanager.MistakenAnnotation(meta); mistake != "" {
			f = finding.SecretNotIssued.Because("what these values make gets no Certificate: %s", mistake).Likely()
		}
		if f.Found() {
			r := resultOf(f, request.Object)
			r.issuer, r.annotation = request.Issuer.Name, mistakenKey(meta)
			results = append(results, r)
		}
	}
	return results
}

// mistakenAnnotations warns of the root's Gateways, ListenerSets and Ingresses whose requests cert-manager ignores.
func (s *site) mistakenAnnotations() (results []result) {
	for _, owner := range s.asking.Owners() {
		key := cluster.Key{Kind: cluster.Kind(owner.Kind), Namespace: owner.GetNamespace(), Name: owner.GetName()}
		mistake := certmanager.MistakenAnnotation(owner)
		if mistake == "" || owner.AsksForCertificates() || !s.owns(key) {
			continue
		}
		// With the right annotation, it shows which Secrets it means.
		meant := s.asking.Get(key).DeepCopyObject().(client.Object)
		meant.SetAnnotations(labels.Set{cmapi.IngressIssuerNameAnnotationKey: "any"})
		requests := certmanager.FindOwner(s.asking.View().Assuming(meant), owner.Kind, key.Namespace, key.Name).Requests()
		warn := func(name, forSecret string) {
			f := finding.SecretNotIssued.Because("%s has no Certificate%s: %s", owner, forSecret, mistake).Likely()
			r := resultOf(f, s.declared[key])
			r.Namespace, r.Name, r.annotation = key.Namespace, name, mistakenKey(owner)
			results = append(results, r)
		}
		for _, request := range requests {
			if secret := request.Secret; len(s.asking.View().CertificatesOfSecret(secret.Namespace, secret.Name)) == 0 {
				warn(request.Certificate.Name, " for Secret "+secret.Namespace+"/"+request.Certificate.Name)
			}
		}
		if len(requests) == 0 {
			warn(key.Name, "")
		}
	}
	return results
}

// mistakenKey returns the annotation that is wrong, or "".
func mistakenKey(object metav1.Object) string {
	for _, key := range slices.Sorted(maps.Keys(object.GetAnnotations())) {
		if certmanager.MistakenAnnotation(&metav1.ObjectMeta{Annotations: labels.Set{key: object.GetAnnotations()[key]}}) != "" {
			return key
		}
	}
	return ""
}

// resultOf returns the result for a fault that keeps a Certificate from being made or issued, and is never acted on.
func resultOf(f finding.Finding, object *tree.Object) result {
	return result{Result: engine.Result{Action: policy.Allow, Topology: new(engine.Allowed(finding.Whole(f)))}, object: object}
}
