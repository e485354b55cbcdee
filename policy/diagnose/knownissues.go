package diagnose

import (
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

const (
	releaseNotes  = "https://cert-manager.io/docs/releases/release-notes/release-notes-"
	flagReference = "https://cert-manager.io/docs/cli/controller"
	github        = "https://github.com/"
)

// knownCrashes are the Certificates that bring the controller down. A test keeps docs/reasons.md in step.
var knownCrashes = []issue{{
	from: "1.21.0", fixed: []string{"1.21.1"}, source: releaseNotes + "1.21",
	fault: "cert-manager crashes on a Certificate with renewal.policy: Disabled", cure: "or remove that field",
	when: func(i *Issuance) bool { return renewalOf(i).Policy == cmapi.CertificateRenewalPolicyDisabled },
}, {
	from: "1.21.0", source: github + "cert-manager/cert-manager/pull/9109",
	fault: "cert-manager crashes on a renewal window whose windowDuration is zero", cure: "give the window a duration",
	when: func(i *Issuance) bool {
		return slices.ContainsFunc(renewalOf(i).Windows, func(w cmapi.CertificateRenewalWindows) bool {
			return w.WindowDuration != nil && w.WindowDuration.Duration <= 0
		})
	},
}, {
	fixed: []string{"1.15.2"}, source: releaseNotes + "1.15",
	fault: "cert-manager crashes when Azure DNS refuses its credentials", cure: "and correct the credentials",
	when: func(i *Issuance) bool {
		return slices.ContainsFunc(i.Challenges, func(c *cmacme.Challenge) bool {
			return c.Spec.Solver.DNS01 != nil && c.Spec.Solver.DNS01.AzureDNS != nil
		})
	},
}}

// knownIssues has the more specific of two alike first.
var knownIssues = []issue{{
	fault:  "cert-manager runs with --namespace, so it ignores other namespaces and all ClusterIssuers",
	cure:   "remove that flag, or use an Issuer in that namespace",
	source: flagReference,
	when: func(i *Issuance) bool {
		return i.outOfScope(i.Certificate.Namespace) || (i.Controller().Namespace != "" && usesClusterIssuer(i))
	},
}, {
	fault:  "cert-manager runs with a --controllers flag that leaves out a step of every issuance",
	cure:   "start the flag's list with *, and exclude none of the certificates- controllers",
	source: flagReference,
	when: func(i *Issuance) bool {
		return slices.ContainsFunc([]string{"trigger", "key-manager", "request-manager", "issuing"},
			func(step string) bool { return i.Controller().Disables("certificates-" + step) })
	},
}, {
	fault:  "cert-manager makes another HTTPRoute at each try, as releases before 1.15.2 do without --enable-gateway-api",
	cure:   "set that flag, upgrade, and delete the routes labelled acme.cert-manager.io/http01-solver",
	source: github + "cert-manager/cert-manager/pull/7178",
	solver: func(c *Challenge) bool {
		return len(cluster.Owned[*gwapi.HTTPRoute](c.pass.View(), c.Challenge)) > 2
	},
}, {
	from: "1.15.0", fixed: []string{"1.15.1"}, source: releaseNotes + "1.15",
	fault: "cert-manager does not try again after an error from Vault", cure: "or delete the CertificateRequest",
	errors: []string{"vault client"}, when: func(i *Issuance) bool { return !i.failed() },
}, {
	from: "1.15.0", fixed: []string{"1.15.2"}, source: releaseNotes + "1.15",
	fault: "cert-manager gives AWS STS no region", cure: "or set AWS_REGION on its Pod",
	errors: []string{"Missing Region"}, when: func(i *Issuance) bool { return strings.Contains(i.allErrors(), "STS") },
}, {
	fixed: []string{"1.15.3"}, source: releaseNotes + "1.15",
	fault: "cert-manager does not renew its webhook's CA", cure: "or delete the webhook's CA Secret",
	errors: []string{"certificate has expired"},
	when:   func(i *Issuance) bool { return strings.Contains(i.allErrors(), "webhook.cert-manager.io") },
}, {
	from: "1.16.0", fixed: []string{"1.16.1"}, source: releaseNotes + "1.16",
	fault:  "cert-manager looks for the Secrets of an ACME ClusterIssuer in the wrong namespace",
	errors: []string{"not found"}, when: usesClusterIssuer,
}, {
	fixed: []string{"1.16.4", "1.17.1"}, source: releaseNotes + "1.17",
	fault:  "cert-manager cannot delete its records at Cloudflare, whose API no longer returns a record's zone",
	errors: []string{"/zones//dns_records"},
}, {
	from: "1.16.0", fixed: []string{"1.17.3", "1.18.1"}, source: releaseNotes + "1.18",
	fault:  "cert-manager gives up on a CA that is slow to validate",
	errors: []string{"non-ACME API error: context deadline exceeded"},
}, {
	from: "1.16.0", fixed: []string{"1.21.0"}, source: releaseNotes + "1.21",
	fault:  "cert-manager gives a Challenge up after a passing network error",
	errors: []string{"unexpected non-ACME API error"},
}, {
	from: "1.15.0", fixed: []string{"1.18.0"}, source: releaseNotes + "1.18",
	fault:  "cert-manager cannot clean up a Route 53 record that is already gone",
	errors: []string{"but it was not found"},
}, {
	from: "1.15.4", fixed: []string{"1.18.3"}, source: releaseNotes + "1.18",
	fault: "cert-manager cannot read a certificate with very many names", cure: "or split the Certificate",
	errors: []string{"PEM data was larger than"},
}, {
	fixed: []string{"1.18.5", "1.19.3"}, source: releaseNotes + "1.19",
	fault:  "cert-manager fails HTTP-01 for an IPv6 address",
	solver: func(c *Challenge) bool { return strings.Contains(c.Spec.DNSName, ":") },
}, {
	fixed: []string{"1.18.5", "1.19.3"}, source: releaseNotes + "1.19",
	fault: "cert-manager asks again at once when an issuer returns a certificate for another key",
	when:  func(i *Issuance) bool { return i.loops() && i.keyDiffers() },
}, {
	fixed: []string{"1.21.0"}, source: releaseNotes + "1.21",
	fault: "cert-manager asks again at once when an issuer returns an expired certificate",
	when:  func(i *Issuance) bool { return i.loops() && i.arrivesExpired() },
}, {
	fixed: []string{"1.21.0"}, source: releaseNotes + "1.21",
	fault: "cert-manager gets renewBeforePercentage wrong for a duration over three years", cure: "or use renewBefore",
	when: func(i *Issuance) bool {
		spec := i.Certificate.Spec
		return i.loops() && spec.RenewBeforePercentage != nil && spec.Duration != nil && spec.Duration.Hours() > 25_000
	},
}, {
	from: "1.20.0", fixed: []string{"1.20.1"}, source: releaseNotes + "1.20",
	fault: "cert-manager names the Gateway twice in the solver's route", cure: "and delete the Order",
	errors: []string{"2 or more references to the same parent"},
}, {
	from: "1.20.0", fixed: []string{"1.20.1"}, source: releaseNotes + "1.20",
	fault: "cert-manager lacks a permission that it needs to create Challenges on OpenShift",
	when: func(i *Issuance) bool {
		return i.Order != nil && i.Order.Status.State == cmacme.Pending && len(i.Challenges) == 0 && i.sees(cluster.Challenge)
	},
}, {
	from: "1.21.0", fixed: []string{"1.21.1"}, source: releaseNotes + "1.21",
	fault: "cert-manager does not look at an issuer again when its solver's Secret arrives",
	when: func(i *Issuance) bool {
		text, _ := issuerError(i.Issuer)
		return missingSecret.MatchString(text) && i.Issuer.GetSpec().ACME != nil
	},
}, {
	fault:  "ingress-nginx refuses the solver's path, whose pathType is Exact from cert-manager 1.18",
	cure:   "upgrade it to 1.12.6 or 1.13.2, or turn off cert-manager's gate ACMEHTTP01IngressPathTypeExact",
	source: releaseNotes + "1.18", errors: []string{"cannot be used with pathType Exact"},
}, {
	fault:  "OpenShift makes no Route for the solver's path, whose pathType is Exact from cert-manager 1.18",
	cure:   "turn off cert-manager's gate ACMEHTTP01IngressPathTypeExact",
	source: github + "cert-manager/website/pull/2255",
	solver: func(c *Challenge) bool { return c.servedBy("openshift") && c.hasPath(networkingv1.PathTypeExact) },
}, {
	fault:  "Cilium ranks the solver's path below the site's own, as its pathType is ImplementationSpecific",
	cure:   "run cert-manager 1.18 or later, with the gate ACMEHTTP01IngressPathTypeExact on",
	source: releaseNotes + "1.18",
	solver: func(c *Challenge) bool {
		return c.servedBy("cilium") && c.hasPath(networkingv1.PathTypeImplementationSpecific)
	},
}, {
	fault:  "Cilium redirects every path of a host that has TLS, the solver's too",
	cure:   "annotate the site's Ingress and the solver's ingressTemplate with ingress.cilium.io/force-https: disabled",
	source: github + "cilium/cilium/issues/35347",
	solver: func(c *Challenge) bool { return c.servedBy("cilium") && len(c.ingresses()) > 0 && c.redirected() },
}, {
	fault:  "Cilium 1.18 serves nothing on a wildcard HTTP listener once an HTTPS listener has a more specific hostname",
	cure:   "give each name an HTTP listener of its own",
	source: github + "cilium/cilium/issues/44123",
	solver: func(c *Challenge) bool {
		return c.servedBy("cilium") && c.answeredWrongly() && slices.ContainsFunc(c.gateways(), hasWildcardOverHTTPS)
	},
}, {
	fault:  "Traefik answers every ACME challenge itself while it has an httpChallenge resolver",
	cure:   "set allowACMEByPass on its HTTP entry point, or remove that resolver",
	source: github + "traefik/traefik/issues/11905",
	solver: func(c *Challenge) bool {
		return c.traefikSets(".acme.httpchallenge") && !c.traefikSets(".allowacmebypass")
	},
}, {
	fault:  "Traefik serves the solver's Ingress only on the entry points with asDefault, and its HTTP one is not among them",
	cure:   "set traefik.ingress.kubernetes.io/router.entrypoints: web in the solver's ingressTemplate",
	source: github + "traefik/traefik/issues/10702",
	solver: func(c *Challenge) bool {
		return c.traefikSets(".websecure.asdefault") && !c.traefikSets(".web.asdefault") && len(c.ingresses()) > 0 &&
			!strings.Contains(c.ingresses()[0].Annotations["traefik.ingress.kubernetes.io/router.entrypoints"]+",", "web,")
	},
}, {
	fault:  "Traefik redirects its whole HTTP entry point to HTTPS, where the solver may not be served",
	cure:   "set allowACMEByPass on that entry point, which exempts the solver from Traefik 3.6.10",
	source: github + "traefik/traefik-helm-chart/pull/1734",
	solver: func(c *Challenge) bool {
		return c.traefikSets(".http.redirections.") && !c.traefikSets(".allowacmebypass") &&
			(c.answeredWrongly() || c.redirected())
	},
}, {
	fault:  "Istio applies a server's httpsRedirect to the solver's path too",
	cure:   "redirect in a route that leaves /.well-known/acme-challenge/ out",
	source: github + "istio/istio/issues/27643",
	solver: func(c *Challenge) bool { return c.servedBy("istio") && c.redirected() },
}, {
	fault:  "Istio cannot reach the solver's Pod, which has no sidecar, where it requires mutual TLS",
	cure:   "exempt port 8089 of the solver from mutual TLS",
	source: github + "istio/istio/issues/15148", errors: []string{"code '503'"},
	solver: func(c *Challenge) bool { return c.servedBy("istio") },
}, {
	fault:  "the backend-protocol, auth or rewrite annotation of an Ingress that is edited in place covers the solver too",
	cure:   "give the solver an Ingress of its own",
	source: github + "cert-manager/cert-manager/issues/2037", errors: []string{"wrong status code", "expected response"},
	solver: func(c *Challenge) bool {
		for key, value := range ptr.Deref(c.editedIngress(), networkingv1.Ingress{}).Annotations {
			if containsAny(key, "/backend-protocol", "/auth-url", "/auth-type", "/rewrite-target") && value != "HTTP" {
				return true
			}
		}
		return false
	},
}}

func renewalOf(i *Issuance) cmapi.CertificateRenewal {
	return ptr.Deref(i.Certificate.Spec.Renewal, cmapi.CertificateRenewal{})
}

func usesClusterIssuer(i *Issuance) bool {
	return certmanager.IssuerOf(i.Certificate).Kind == cmapi.ClusterIssuerKind
}

// outOfScope reports whether cert-manager's --namespace leaves a namespace out, and no other cert-manager runs.
func (p *Pass) outOfScope(namespace string) bool {
	only := p.Controller().Namespace
	return only != "" && only != namespace && len(p.workloads()[certmanager.ControllerProgram]) == 1
}

func (c *Challenge) redirected() bool {
	_, known := lookUp(redirected, c.Status.Reason)
	return known
}

// hasPath reports whether an Ingress carries the challenge with a path of this type.
func (c *Challenge) hasPath(kind networkingv1.PathType) bool {
	for _, ingress := range c.ingresses() {
		for _, rule := range ingress.Spec.Rules {
			for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
				if strings.Contains(path.Path, "/acme-challenge/") && ptr.Deref(path.PathType, "") == kind {
					return true
				}
			}
		}
	}
	return false
}

func hasWildcardOverHTTPS(gateway *gwapi.Gateway) bool {
	has := func(protocol gwapi.ProtocolType, wildcard bool) bool {
		return slices.ContainsFunc(gateway.Spec.Listeners, func(l gwapi.Listener) bool {
			return l.Protocol == protocol && l.Hostname != nil && strings.HasPrefix(string(*l.Hostname), "*") == wildcard
		})
	}
	return has(gwapi.HTTPProtocolType, true) && has(gwapi.HTTPSProtocolType, false)
}

// traefikSets reports whether Traefik serves the solver, and has a flag whose name contains the text.
func (c *Challenge) traefikSets(text string) bool {
	return slices.ContainsFunc(c.pass.workload(edgePrograms["traefik"]).Args, func(arg string) bool {
		name, value, _ := strings.Cut(strings.ToLower(arg), "=")
		return strings.Contains(name, text) && value != "false"
	}) && c.servedBy("traefik")
}
