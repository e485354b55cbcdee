package certmanager

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"
)

// A tlsEntry is one Secret that an owner serves, with its hosts.
type tlsEntry struct {
	secret types.NamespacedName
	hosts  []string
	// skipped says why the shim passes over it.
	skipped string
}

// tlsEntries fails if the shim refuses the whole owner. It returns a skipped entry
// only where that looks like a mistake: beside entries that work, it is usually
// a certificate that comes from elsewhere.
func (o *Owner) tlsEntries() ([]tlsEntry, error) {
	if ingress, ok := o.Object.(*networkingv1.Ingress); ok {
		return ingressEntries(ingress)
	}
	return o.listenerEntries(), nil
}

func ingressEntries(ingress *networkingv1.Ingress) (entries []tlsEntry, err error) {
	first := map[string]int{}
	for i, block := range ingress.Spec.TLS {
		if earlier, repeated := first[block.SecretName]; repeated {
			err = cmp.Or(err, repeatedSecret(earlier, i, block.SecretName))
			continue
		}
		first[block.SecretName] = i
		entry := tlsEntry{
			secret: types.NamespacedName{Namespace: ingress.Namespace, Name: block.SecretName},
			hosts:  distinct(slices.Clone(block.Hosts)),
		}
		switch {
		case block.SecretName == "":
			entry.skipped = fmt.Sprintf("spec.tls[%d] has no secretName; name the Secret to write", i)
		case len(block.Hosts) == 0:
			entry.skipped = fmt.Sprintf(
				"spec.tls[%d] has no hosts, and those of the rules are not used; list them there", i)
		}
		entries = append(entries, entry)
	}
	if len(entries) > 1 {
		entries = slices.DeleteFunc(entries, func(entry tlsEntry) bool { return entry.secret.Name == "" })
	}
	return entries, err
}

func repeatedSecret(first, second int, name string) error {
	blocks := fmt.Sprintf("spec.tls[%d] and spec.tls[%d]", first, second)
	if name == "" {
		return errors.New(blocks + " both lack a secretName; give each its own")
	}
	return fmt.Errorf("%s both have the secretName %q; merge them, or give each its own", blocks, name)
}

func (o *Owner) listenerEntries() []tlsEntry {
	ignored := strings.Split(o.GetAnnotations()[cmapi.CertificateIgnoreTLSListeners], ",")
	var served, skipped []tlsEntry
	index := map[gwapi.ObjectName]int{}
	for _, listener := range o.Listeners {
		isIgnored := slices.ContainsFunc(ignored, func(name string) bool {
			return strings.TrimSpace(name) == string(listener.Name)
		})
		if !terminatesTLS(listener) || (isIgnored && listener.Name != "") {
			continue
		}
		if entry, isSkipped := o.skippedListener(listener); isSkipped {
			sameSecret := func(other tlsEntry) bool { return other.secret.Name == entry.secret.Name }
			if !slices.ContainsFunc(skipped, sameSecret) {
				skipped = append(skipped, entry)
			}
			continue
		}
		for _, ref := range listener.TLS.CertificateRefs {
			i, found := index[ref.Name]
			if !found {
				i, index[ref.Name] = len(served), len(served)
				served = append(served, tlsEntry{secret: o.secretOf(ref)})
			}
			if host := string(*listener.Hostname); !slices.Contains(served[i].hosts, host) {
				served[i].hosts = append(served[i].hosts, host)
			}
		}
	}
	if len(served) == 0 {
		return skipped
	}
	return served
}

func terminatesTLS(listener gwapi.Listener) bool {
	return (listener.Protocol == gwapi.HTTPSProtocolType || listener.Protocol == gwapi.TLSProtocolType) &&
		listener.TLS != nil && len(listener.TLS.CertificateRefs) > 0 &&
		ptr.Deref(listener.TLS.Mode, gwapi.TLSModeTerminate) == gwapi.TLSModeTerminate
}

func (o *Owner) skippedListener(listener gwapi.Listener) (entry tlsEntry, skipped bool) {
	hostname := string(ptr.Deref(listener.Hostname, ""))
	for _, ref := range listener.TLS.CertificateRefs {
		group, kind := ptr.Deref(ref.Group, ""), ptr.Deref(ref.Kind, "")
		entry = tlsEntry{secret: o.secretOf(ref)}
		switch {
		case hostname == "":
			entry.skipped = fmt.Sprintf("listener %q has no hostname; give it the name to certify", listener.Name)
			return entry, true
		case (group != "" && group != "core") || (kind != "" && kind != "Secret"):
			entry.skipped = fmt.Sprintf(
				"listener %q refers to something other than a Secret; refer to a Secret", listener.Name)
		case entry.secret.Namespace != o.GetNamespace():
			entry.skipped = fmt.Sprintf(
				"listener %q refers to Secret %s, in another namespace; "+
					"keep the Secret in %s, or create a Certificate beside it",
				listener.Name, entry.secret, o.GetNamespace())
		default:
			continue
		}
		entry.hosts = []string{hostname}
		return entry, true
	}
	return entry, false
}

func (o *Owner) secretOf(ref gwapi.SecretObjectReference) types.NamespacedName {
	namespace := ptr.Deref(ref.Namespace, gwapi.Namespace(o.GetNamespace()))
	return types.NamespacedName{Namespace: string(namespace), Name: string(ref.Name)}
}
