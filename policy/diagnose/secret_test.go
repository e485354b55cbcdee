package diagnose

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/certtest"
	"github.com/certfence/certfence/test/lab"
)

const shop = "shop.example.com"

var root = certtest.Root("root", in(-1000*day), in(1000*day))

func in(d time.Duration) time.Time { return now.Add(d) }

// leaf returns a certificate of 90 days for the shop, with so much time left.
func leaf(ca *certtest.Certificate, left time.Duration) *certtest.Certificate {
	return ca.Leaf(in(left-90*day), in(left), shop)
}

func tlsSecret(name string, chain ...*certtest.Certificate) *corev1.Secret {
	namespace, name, _ := strings.Cut(name, "/")
	return &corev1.Secret{ObjectMeta: lab.Meta(namespace, name), Data: map[string][]byte{"tls.crt": certtest.PEM(chain...)}}
}

// marked sets pairs of keys and values as both annotations and labels.
func marked(secret *corev1.Secret, pairs ...string) *corev1.Secret {
	for i := 0; i < len(pairs); i += 2 {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, pairs[i], pairs[i+1])
		metav1.SetMetaDataLabel(&secret.ObjectMeta, pairs[i], pairs[i+1])
	}
	return secret
}

func trusting(secret *corev1.Secret, cas ...*certtest.Certificate) *corev1.Secret {
	secret.Data["ca.crt"] = certtest.PEM(cas...)
	return secret
}

func holds(secrets ...*corev1.Secret) change {
	return func(w *world) {
		for _, secret := range secrets {
			w.others = append(w.others, secret)
		}
	}
}

// wrote has the Certificate be Ready, with this in Secret shop/web.
func wrote(certificate *certtest.Certificate, edits ...func(*corev1.Secret)) change {
	return func(w *world) {
		issued(now.Sub(certificate.NotAfter)+certificate.NotAfter.Sub(certificate.NotBefore)/3, now.Sub(certificate.NotAfter))(w)
		secret := tlsSecret("shop/web", certificate)
		for _, edit := range edits {
			edit(secret)
		}
		holds(secret)(w)
	}
}

// serves has Gateway app/site serve the shop with Secret app/web.
func serves(secret *corev1.Secret, conditions ...metav1.Condition) change {
	return func(w *world) {
		listener := lab.HTTPSListener(shop)
		listener.TLS.CertificateRefs[0].Name = "web"
		gateway := lab.Gateway("app", "site", listener)
		gateway.Status.Listeners = []gwapi.ListenerStatus{{Name: listener.Name, Conditions: conditions}}
		if w.others = append(w.others, gateway); secret != nil {
			holds(secret)(w)
		}
	}
}

func noCertificate(w *world) { w.cert, w.request, w.order, w.challenge = nil, nil, nil, nil }

func signsWith(secret *corev1.Secret) change {
	return func(w *world) {
		w.issuer.Spec.IssuerConfig = cmapi.IssuerConfig{CA: &cmapi.CAIssuer{SecretName: secret.Name}}
		holds(secret)(w)
	}
}

// caRenewed has a CA of 90 days renewed after it signed the Certificate. Neither Secret has any data.
func caRenewed(since time.Duration) change {
	return func(w *world) {
		healthy(w)
		w.cert.Status.NotBefore = ago(50 * day)
		ca := w.cert.DeepCopy()
		ca.ObjectMeta, ca.Spec.SecretName, ca.Spec.DNSNames = lab.Meta("cert-manager", "ca"), "ca", nil
		ca.Status.NotBefore, ca.Status.RenewalTime, ca.Status.NotAfter = ago(since), ago(since-60*day), ago(since-90*day)
		ca.Status.Revision, ca.Generation = new(2), 1
		with(ca, tlsSecret("shop/web"))(w)
		signsWith(tlsSecret("cert-manager/ca"))(w)
	}
}

func mountedSince(started time.Duration, subPath string) change {
	return func(w *world) {
		pod := &corev1.Pod{ObjectMeta: object("db-0"), Status: corev1.PodStatus{Phase: corev1.PodRunning}}
		pod.CreationTimestamp = *ago(started)
		pod.Spec.Volumes = []corev1.Volume{{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "web"}}}}
		pod.Spec.Containers = []corev1.Container{{VolumeMounts: []corev1.VolumeMount{{Name: "tls", SubPath: subPath}}}}
		w.others = append(w.others, pod)
	}
}

func TestSecretRules(t *testing.T) {
	const (
		reflects   = "reflector.v1.k8s.emberstack.com/reflects"
		replicated = "replicator.v1.mittwald.de/replicated-from-version"
		external   = "reconcile.external-secrets.io/data-hash"
		kyverno    = "generate.kyverno.io/"
	)
	renewed := wrote(leaf(root, 80*day))
	old := func(left time.Duration, marks ...string) change {
		return serves(marked(tlsSecret("app/web", leaf(root, left)), marks...))
	}
	offered := func(key string) change {
		return wrote(leaf(root, 80*day), func(s *corev1.Secret) { marked(s, key, "app") })
	}
	under := func(ca *certtest.Certificate) change {
		return wrote(leaf(ca, 80*day), func(s *corev1.Secret) { trusting(s, ca) })
	}
	ended, ending := certtest.Root("ended", in(-400*day), in(-day)), certtest.Root("ending", in(-400*day), in(2*day))
	intermediate := root.CA("intermediate", in(-400*day), in(400*day))
	refused := func(since time.Duration) metav1.Condition {
		return metav1.Condition{Type: "ResolvedRefs", Status: "False", Reason: "InvalidCertificateRef", Message: "key mismatch", LastTransitionTime: *ago(since)}
	}
	nginx := &appsv1.Deployment{ObjectMeta: lab.Meta("app", "nginx")}
	nginx.Spec.Template.Spec.Containers = []corev1.Container{{Image: "ingress-nginx/controller", Args: []string{"--default-ssl-certificate=$(POD_NAMESPACE)/web"}}}

	for name, tt := range map[string]struct {
		changes []change
		// want is the verdict and reason of the only problem, and then part of its message.
		want, says string
	}{
		"the Secret has expired, whatever the status says": {
			[]change{wrote(leaf(root, -day)), issued(-30*day, -60*day)}, "Fail Expired", "Secret shop/web expired at 2030-06-14",
		},
		"a certificate is not valid yet": {
			[]change{noCertificate, old(92 * day)}, "Warn InvalidCertificate", "is not valid until 2030-06-17 12:00 UTC",
		},
		"a hand-made Secret has expired": {
			[]change{noCertificate, old(-day)}, "Fail Expired", "which Gateway app/site serves, expired at 2030-06-14 12:00 UTC; no Certificate renews it",
		},
		"a hand-made Secret ends tomorrow": {[]change{noCertificate, old(day)}, "Warn NotRenewed", "replace it, or create a Certificate"},
		"a hand-made Secret has time":      {[]change{noCertificate, old(16 * day)}, "", ""},
		"renewal is disabled": {
			[]change{wrote(leaf(root, 2*day)), func(w *world) {
				w.cert.Spec.Renewal, w.cert.Status.RenewalTime = &cmapi.CertificateRenewal{Policy: cmapi.CertificateRenewalPolicyDisabled}, nil
			}}, "Warn NotRenewed", "renewal.policy: Disabled",
		},
		"a certificate of an hour": {[]change{wrote(root.Leaf(in(-30*time.Minute), in(30*time.Minute), shop))}, "", ""},
		"the default certificate of ingress-nginx": {
			[]change{noCertificate, holds(tlsSecret("app/web", leaf(root, -day))), func(w *world) { w.others = append(w.others, nginx) }},
			"Fail Expired", "which Deployment app/nginx serves by default",
		},
		"a Secret that nothing uses": {[]change{noCertificate, holds(tlsSecret("app/web", leaf(root, -day)))}, "", ""},

		"reflector is behind": {
			[]change{renewed, old(20*day, reflects, "shop/web")}, "Fail StaleCopy",
			"Secret app/web, which Gateway app/site serves, expires at 2030-07-05 12:00 UTC, but its source, Secret shop/web (Certificate web), " +
				"has a newer certificate, until 2030-09-03 12:00 UTC; reflector has not delivered that",
		},
		"replicator pulls": {
			[]change{renewed, old(20*day, replicated, "1", "replicator.v1.mittwald.de/replicate-from", "shop/web")}, "Fail StaleCopy", "replicator has not",
		},
		"replicator pushes": {[]change{offered("replicator.v1.mittwald.de/replicate-to"), old(20*day, replicated, "1")}, "Fail StaleCopy", "replicator has not"},
		"Kyverno clones once": {
			[]change{renewed, old(-day, kyverno+"policy-name", "clone", kyverno+"source-namespace", "shop", kyverno+"source-name", "web")},
			"Fail StaleCopy", "Kyverno has not",
		},
		"External Secrets names no source": {[]change{renewed, old(20*day, external, "1")}, "Warn StaleCopy", "likely source, Secret shop/web"},
		"copied by hand":                   {[]change{renewed, old(20 * day)}, "Warn StaleCopy", "nothing is known to copy it"},
		"copied by hand, and expired":      {[]change{renewed, old(-day)}, "Fail Expired", "seems to be a stale copy of Secret shop/web"},
		"a copy that no listener serves": {
			[]change{renewed, holds(marked(tlsSecret("app/web", leaf(root, day)), reflects, "shop/web"))}, "Fail StaleCopy", "Secret app/web expires",
		},
		"a copy that was never made": {
			[]change{offered("reflector.v1.k8s.emberstack.com/reflection-allowed"), serves(nil)}, "Warn StaleCopy", "does not exist",
		},
		"a copy whose source is gone": {[]change{noCertificate, old(day, reflects, "shop/web")}, "Warn NotRenewed", "its source, Secret shop/web, is gone"},
		"a copy of itself":            {[]change{noCertificate, old(-day, reflects, "app/web")}, "Fail Expired", "reflector has delivered no newer one"},
		"a copy that is up to date":   {[]change{renewed, old(80*day, reflects, "shop/web")}, "", ""},
		"a copy that is seconds behind a certificate which the CA dated back": {
			[]change{
				wrote(leaf(root, 90*day-time.Hour), func(s *corev1.Secret) {
					s.ManagedFields = []metav1.ManagedFieldsEntry{{Time: ago(5 * time.Second)}}
				}),
				old(30*day, reflects, "shop/web"),
			}, "", "",
		},
		"a copy is 20 minutes behind a certificate that is not dated back": {
			[]change{
				wrote(leaf(root, 90*day-20*time.Minute), func(s *corev1.Secret) { s.CreationTimestamp = *ago(20 * time.Minute) }),
				old(30*day, reflects, "shop/web"),
			}, "Fail StaleCopy", "reflector has not delivered that",
		},
		"a copy that is a minute behind, where no object dates the renewal": {
			[]change{wrote(leaf(root, 90*day-61*time.Minute)), old(30*day, reflects, "shop/web")}, "", "",
		},
		"the Secret is older than its Certificate says": {
			[]change{wrote(leaf(root, 5*day)), healthy, func(w *world) { w.cert.Status.NotBefore = ago(30 * day) }},
			"Fail StaleCopy", "though the Certificate reports a newer one",
		},
		"the Secret is in another namespace":     {[]change{renewed, serves(nil)}, "Fail SecretNotIssued", "a Secret of another namespace does not count"},
		"a bought certificate for the same name": {[]change{renewed, serves(tlsSecret("app/web", root.Leaf(in(-290*day), in(75*day), shop)))}, "", ""},
		"a copy of an expired original is reported once": {
			[]change{wrote(leaf(root, -day)), old(-day, reflects, "shop/web")}, "Fail Expired", "Secret shop/web",
		},

		"the CA has expired": {[]change{under(ended)}, "Fail CAExpiring", `the CA "ended", which expired at 2030-06-14`},
		"the CA ends first":  {[]change{under(ending)}, "Warn CAExpiring", `its CA "ending" only until 2030-06-17`},
		"the root above the intermediate has expired": {
			[]change{noCertificate, func(w *world) {
				middle := ended.CA("middle", in(-400*day), in(400*day))
				serves(trusting(tlsSecret("app/web", leaf(middle, 80*day), middle), ended))(w)
			}}, "Fail CAExpiring", `"ended"`,
		},
		"the CA was renewed, and the leaf was not": {
			[]change{under(ended), signsWith(tlsSecret("cert-manager/ca", root))}, "Fail CAExpiring", "Secret cert-manager/ca has a newer CA",
		},
		"an issuer's CA has expired before any use": {
			[]change{noCertificate, signsWith(tlsSecret("cert-manager/ca", ended))}, "Fail CAExpiring", `which ClusterIssuer "acme" signs with`,
		},
		"only statuses show that the earlier CA has ended": {[]change{caRenewed(35 * day)}, "Warn CAExpiring", "probably expired at 2030-06-10"},
		"the earlier CA has time yet":                      {[]change{caRenewed(25 * day)}, "", ""},
		"an expired cross-signature": {
			[]change{noCertificate, serves(tlsSecret("app/web", leaf(intermediate, 80*day), intermediate, ended.CrossSign(root, in(-400*day), in(-day))))}, "", "",
		},
		"the issuer has a new key": {
			[]change{under(root), signsWith(tlsSecret("cert-manager/ca", certtest.Root("root", in(-day), in(1000*day))))},
			"Warn CAReplaced", "renew it with cmctl renew",
		},
		"the CA was renewed with its key": {
			[]change{under(root), signsWith(tlsSecret("cert-manager/ca", (*certtest.Certificate)(nil).CrossSign(root, in(-day), in(2000*day))))}, "", "",
		},
		"a new intermediate under the same root": {
			[]change{
				wrote(leaf(intermediate, 80*day), func(s *corev1.Secret) {
					s.Data["tls.crt"] = append(s.Data["tls.crt"], certtest.PEM(intermediate)...)
					trusting(s, root)
				}),
				signsWith(trusting(tlsSecret("cert-manager/ca", root.CA("next", in(-day), in(800*day))), root)),
			}, "", "",
		},

		"another name": {
			[]change{noCertificate, serves(tlsSecret("app/web", root.Leaf(in(-day), in(89*day), "*.shop.example.com")))},
			"Warn NameNotCovered", "serves shop.example.com with Secret app/web, whose certificate is for *.shop.example.com",
		},
		"a wildcard from elsewhere": {[]change{noCertificate, serves(tlsSecret("app/web", root.Leaf(in(-day), in(300*day), "*.EXAMPLE.com")))}, "", ""},
		"an Ingress's other block has the name": {
			[]change{noCertificate, holds(tlsSecret("shop/a", leaf(root, 80*day)), tlsSecret("shop/b", root.Leaf(in(-day), in(89*day), "b.example.com"))), func(w *world) {
				w.others = append(w.others, &networkingv1.Ingress{ObjectMeta: object("site"), Spec: networkingv1.IngressSpec{
					TLS: []networkingv1.IngressTLS{{SecretName: "a"}, {SecretName: "b", Hosts: []string{shop, "b.example.com"}}},
				}})
			}}, "", "",
		},
		"no PEM": {
			[]change{noCertificate, serves(&corev1.Secret{ObjectMeta: lab.Meta("app", "web"), Data: map[string][]byte{"tls.crt": []byte("LS0tLS1CRUdJTg==")}})},
			"Fail InvalidCertificate", "encode it in base64 only once",
		},
		"an empty tls.crt says nothing": {[]change{noCertificate, serves(tlsSecret("app/web"))}, "", ""},
		"the listener refuses it": {
			[]change{noCertificate, serves(tlsSecret("app/web", leaf(root, 80*day)), refused(time.Hour))}, "Fail SecretRefused", "(InvalidCertificateRef: key mismatch)",
		},
		"the listener has only just refused it": {[]change{noCertificate, serves(tlsSecret("app/web", leaf(root, 80*day)), refused(time.Minute))}, "", ""},

		"a subPath is never updated":             {[]change{renewed, mountedSince(20*day, "tls.crt")}, "Warn NotReloaded", "never updates its subPath"},
		"a subPath has outlived its certificate": {[]change{renewed, mountedSince(91*day, "tls.crt")}, "Fail NotReloaded", "past its lifetime"},
		"a subPath of the CA alone":              {[]change{renewed, mountedSince(91*day, "ca.crt")}, "Warn NotReloaded", "never updates"},
		"a server has run since long before":     {[]change{wrote(leaf(root, 60*day)), mountedSince(90*day, "")}, "Warn NotReloaded", "Pod db-0 has run since 2030-03-17"},
		"its earlier certificate has time yet":   {[]change{renewed, mountedSince(20*day, "")}, "", ""},
		"a server has restarted since":           {[]change{renewed, mountedSince(day, "tls.crt")}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var got, messages []string
			for _, p := range newWorld(tt.changes...).problems(t) {
				got, messages = append(got, string(p.Verdict)+" "+string(p.Reason)), append(messages, p.Message)
			}
			if strings.Join(got, ", ") != tt.want || !strings.Contains(strings.Join(messages, "\n"), tt.says) {
				t.Errorf("got %v %q\nwant %s with %q", got, messages, tt.want, tt.says)
			}
		})
	}
}

func TestADamagedCertificateNeverPanics(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sound := leaf(root, -day)
	for range 50 {
		damaged := *sound.Certificate
		damaged.Raw = append([]byte{}, sound.Raw...)
		damaged.Raw[random.IntN(len(damaged.Raw))] ^= byte(1 + random.IntN(255))
		damaged.Raw = damaged.Raw[:len(damaged.Raw)-1-random.IntN(len(damaged.Raw))]
		secret := tlsSecret("app/web", &certtest.Certificate{Certificate: &damaged}, root)
		if got := newWorld(noCertificate, serves(secret)).cause(t); got.Reason != "InvalidCertificate" {
			t.Fatalf("got %s for %x", got, damaged.Raw)
		}
	}
}

func TestCopiesInACircleAreBothReported(t *testing.T) {
	const reflects = "reflector.v1.k8s.emberstack.com/reflects"
	expired := leaf(root, -day)
	problems := newWorld(noCertificate,
		serves(marked(tlsSecret("app/web", expired), reflects, "shop/web")),
		holds(marked(tlsSecret("shop/web", expired), reflects, "app/web"))).problems(t)
	if len(problems) != 2 || problems[0].Reason != "Expired" {
		t.Errorf("got %v", problems)
	}
}
