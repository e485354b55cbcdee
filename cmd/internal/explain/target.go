package explain

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"golang.org/x/net/idna"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/certfence/certfence/policy/certmanager"
)

// maxNamesDrawn bounds the names of one Certificate whose DNS is drawn. Any others that fail are still listed.
const maxNamesDrawn = 5

// A target is what explain is asked about: a hostname, or else a Certificate.
type target struct {
	hostname    string
	certificate types.NamespacedName
}

// hostnames is not strict, so that a wildcard passes, and the engine gets to say what is wrong with an underscore.
var hostnames = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false),
	idna.VerifyDNSLength(true))

// parseTarget takes a hostname as people paste it: in any case, in Unicode, or inside a URL.
func parseTarget(typed string) (target, error) {
	name := strings.TrimSpace(typed)
	if parsed, err := url.Parse(name); err == nil && parsed.Host != "" {
		name = parsed.Hostname()
	}
	// A namespace has no dots, which tells it from a hostname with a path.
	namespace, certificate, _ := strings.Cut(name, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(certificate)) == 0 {
		return target{certificate: types.NamespacedName{Namespace: namespace, Name: certificate}}, nil
	}
	name, err := hostnames.ToASCII(strings.TrimSuffix(name, "."))
	if err != nil || strings.ContainsAny(name, " /") {
		return target{}, fmt.Errorf("%q is not a hostname, nor NAMESPACE/CERTIFICATE", typed)
	}
	return target{hostname: name}, nil
}

// matches reports whether a Certificate is the target, or covers it.
func (t target) matches(cert *cmapi.Certificate) bool {
	if t.hostname == "" {
		return t.certificate == types.NamespacedName{Namespace: cert.Namespace, Name: cert.Name}
	}
	return len(t.namesIn(cert)) > 0
}

// namesIn returns the names of a Certificate to draw: the one that covers the hostname, or else the first few.
func (t target) namesIn(cert *cmapi.Certificate) []string {
	names := certmanager.Names(cert)
	if t.hostname == "" {
		return names[:min(len(names), maxNamesDrawn)]
	}
	if slices.Contains(names, t.hostname) {
		return []string{t.hostname}
	}
	if i := slices.IndexFunc(names, t.coveredBy); i >= 0 {
		return names[i : i+1]
	}
	return nil
}

func (t target) coveredBy(name string) bool {
	return t.hostname != "" && certmanager.Covers(name, t.hostname)
}
