package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// faultsOf lists what the topology check makes of each subject that does not pass.
func faultsOf(t *testing.T, role policy.Role, objects ...string) string {
	t.Helper()
	store := storeOf(t, append(objects, acmeIssuer("acme", letsEncrypt, `{dns01: {}}`))...)
	var faults []string
	for _, subject := range engine.Subjects(store) {
		subject.Only = policy.TopologyCheck
		r := engine.Engine{Role: role, Policy: policy.Default()}.Evaluate(t.Context(), subject, store.View())
		if r.Topology != nil && r.Topology.Verdict.WorseThan(finding.Pass) {
			faults = append(faults, fmt.Sprintf("%s %s %s/%s", subject.Certificate.Name, r.Would, r.Topology.Verdict, r.Topology.Finding))
		}
	}
	return strings.Join(faults, "\n")
}

func certificate(name, metadata, status string) string {
	return fmt.Sprintf(`Certificate {metadata: {namespace: shop, name: %s, %s}, status: %s,
		spec: {secretName: web, dnsNames: [shop.example.com], issuerRef: {kind: ClusterIssuer, name: acme}}}`, name, metadata, status)
}

func TestWhatTheShimRefuses(t *testing.T) {
	const (
		ofGateway = "web allow Fail/ShimRefuses: cert-manager makes no Certificate for Gateway shop/gw: "
		ofIngress = " allow Fail/ShimRefuses: cert-manager makes no Certificate for Ingress shop/site: "
		nameless  = `{name: any, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: web}]}}`
		abroad    = `{name: far, protocol: HTTPS, port: 443, hostname: a.example.com, tls: {certificateRefs: [{namespace: certs, name: web}]}}`
	)
	only := func(listener string) string {
		return `Gateway {metadata: {namespace: shop, name: gw, annotations: {cert-manager.io/cluster-issuer: acme}}, spec: {listeners: [` + listener + `]}}`
	}
	for what, test := range map[string]struct {
		objects []string
		want    string
	}{
		"days":            {[]string{ownerGateway("cert-manager.io/duration: 90d")}, ofGateway + `it cannot read the annotation cert-manager.io/duration: "90d"; write it in hours, such as 2160h`},
		"a key's case":    {[]string{ownerGateway("cert-manager.io/private-key-algorithm: ecdsa")}, ofGateway + `it cannot read the annotation cert-manager.io/private-key-algorithm: "ecdsa"; write one of [RSA ECDSA Ed25519]`},
		"a key's size":    {[]string{ownerGateway(`cert-manager.io/private-key-size: "256"`)}, ofGateway + `it cannot read the annotation cert-manager.io/private-key-size: "256"; an RSA key has 2048 to 8192 bits`},
		"a usage":         {[]string{ownerGateway("cert-manager.io/usages: serverAuth")}, ofGateway + `it cannot read the annotation cert-manager.io/usages: "serverAuth"; write usages as cert-manager spells them, such as "digital signature,server auth"`},
		"a template":      {[]string{ownerGateway(`cert-manager.io/secret-template: "labels: {}"`)}, ofGateway + `it cannot read the annotation cert-manager.io/secret-template: "labels: {}"; write JSON with the keys "labels" and "annotations"`},
		"two issuers":     {[]string{ownerGateway("cert-manager.io/issuer: own")}, ofGateway + "it has both of the annotations cert-manager.io/cluster-issuer and cert-manager.io/issuer; remove one"},
		"all that it can": {[]string{ownerGateway(`cert-manager.io/duration: 2160h, cert-manager.io/usages: "digital signature, server auth", cert-manager.io/private-key-algorithm: ECDSA, cert-manager.io/private-key-size: "384"`)}, ""},
		"one exists":      {[]string{ownerGateway("cert-manager.io/duration: 90d"), certificate("older", "", "{}")}, ""},

		"no hostname":          {[]string{only(nameless)}, ofGateway + `listener "any" has no hostname; give it the name to certify`},
		"another namespace":    {[]string{only(abroad)}, ofGateway + `listener "far" refers to Secret certs/web, in another namespace; keep the Secret in shop, or create a Certificate beside it`},
		"where one issues it":  {[]string{only(abroad), strings.Replace(certificate("web", "", "{}"), "namespace: shop", "namespace: certs", 1)}, ""},
		"beside one that does": {[]string{ownerGateway("", strings.Replace(nameless, "web", "bought", 1))}, ""},
		"no TLS at all":        {[]string{only(openHTTP), ownerIngress("site", "", "rules: []")}, ""},

		"no hosts":           {[]string{ownerIngress("site", "", `tls: [{secretName: web}]`)}, "web" + ofIngress + "spec.tls[0] has no hosts, and those of the rules are not used; list them there"},
		"no secretName":      {[]string{ownerIngress("site", "", `tls: [{hosts: [a.example.com]}]`)}, "site allow Warn/ShimRefuses: cert-manager makes no Certificate for Ingress shop/site: spec.tls[0] has no secretName; name the Secret to write"},
		"a default beside":   {[]string{ownerIngress("site", "", `tls: [{hosts: [a.example.com]}, {secretName: web, hosts: [b.example.com]}]`)}, ""},
		"one Secret twice":   {[]string{ownerIngress("site", "", `tls: [{secretName: web, hosts: [a.example.com]}, {secretName: web, hosts: [b.example.com]}]`)}, "web" + ofIngress + `spec.tls[0] and spec.tls[1] both have the secretName "web"; merge them, or give each its own`},
		"another one has it": {[]string{ownerIngress("site", "", `tls: [{secretName: web}]`), ownerIngress("zoo", "", "")}, ""},
		"the default issuer": {[]string{`Ingress {metadata: {namespace: shop, name: site, annotations: {kubernetes.io/tls-acme: "true"}}, spec: {tls: [{secretName: web, hosts: [a.example.com]}]}}`},
			"web allow Unknown/IssuerNotFound: kubernetes.io/tls-acme asks for cert-manager's default issuer, which no object shows; to have it checked, name the issuer in the annotation cert-manager.io/cluster-issuer"},
	} {
		if got := faultsOf(t, policy.Member, test.objects...); got != test.want {
			t.Errorf("%s:\ngot  %s\nwant %s", what, got, test.want)
		}
	}
	if got := faultsOf(t, policy.ControlPlane, only(nameless)); !strings.HasPrefix(got, ofGateway) {
		t.Errorf("on the control plane: %q", got)
	}
}

func TestTheShimDoesNotTrimNames(t *testing.T) {
	subjects := engine.Subjects(storeOf(t, ownerGateway(`cert-manager.io/alt-names: "a.example.com, b.example.com"`)))
	if got := fmt.Sprintf("%q", subjects[0].Certificate.Spec.DNSNames); got != `["shop.example.com" "a.example.com" " b.example.com"]` {
		t.Errorf("the names are %s", got)
	}
}

func TestOneOwnersPredictionsAreBounded(t *testing.T) {
	var listeners []string
	for i := range 200 {
		listeners = append(listeners, httpsListener("a.example.com", fmt.Sprint("s", i)))
	}
	store := storeOf(t, ownerGateway(`cert-manager.io/alt-names: "`+strings.Repeat("a.io,", 900)+`a.io"`, listeners...))
	names := 0
	for _, subject := range engine.Subjects(store) {
		names += len(subject.Certificate.Spec.DNSNames)
		r := engine.Engine{Role: policy.Member, Policy: policy.Default()}.Evaluate(t.Context(), subject, store.View())
		if r.Topology.Reason != finding.TooManyNames {
			t.Fatalf("got %s", r.Topology.Finding)
		}
	}
	if names != 201 {
		t.Errorf("%d names are kept, want each listener's alone", names)
	}
}

func TestSecretsThatAreSpokenFor(t *testing.T) {
	const (
		old, young = `creationTimestamp: "2020-01-01T00:00:00Z"`, `creationTimestamp: "2021-01-01T00:00:00Z"`
		ofSite     = `ownerReferences: [{apiVersion: networking.k8s.io/v1, kind: Ingress, name: site, uid: u, controller: true}]`
		never      = " allow Fail/SecretTaken: Secret shop/web belongs to Certificate %s, so cert-manager never issues this one; "
		blog       = `tls: [{secretName: web, hosts: [blog.example.com]}]`
		leftOut    = "/SecretTaken: Ingress shop/zoo asks for blog.example.com in Secret web, but cert-manager adds no names to Certificate web, which is for Ingress site; name another Secret in this Ingress"
	)
	byHand := func(loser, holder string) string {
		return loser + fmt.Sprintf(never, holder) + "give one of them another secretName, or delete one"
	}
	for what, test := range map[string]struct {
		objects []string
		want    string
	}{
		"the oldest has it":        {[]string{certificate("a", young, "{}"), certificate("b", old, "{}")}, byHand("a", "b")},
		"or the lowest name":       {[]string{certificate("a", "", "{}"), certificate("b", "", "{}")}, byHand("b", "a")},
		"or the one that is Ready": {[]string{certificate("a", young, issued), certificate("b", old, "{}")}, byHand("b", "a")},
		"or the one that it names": {[]string{certificate("a", young, "{}"), certificate("b", old, "{}"),
			`Secret {metadata: {namespace: shop, name: web, annotations: {cert-manager.io/certificate-name: a}}}`}, byHand("b", "a")},
		"the shim's comes last": {[]string{certificate("written", "", "{}"), ownerIngress("site", "", "")},
			"web" + fmt.Sprintf(never, "written") + "name another Secret in Ingress site, or take its issuer annotation off"},

		"a host is left out":       {[]string{ownerIngress("site", "", ""), certificate("web", ofSite, issued), ownerIngress("zoo", "", blog)}, "web allow Fail" + leftOut},
		"before either is made":    {[]string{ownerIngress("site", "", ""), ownerIngress("zoo", "", blog)}, "web allow Fail" + leftOut},
		"unless the other is made": {[]string{ownerIngress("site", "", ""), ownerIngress("zoo", "", `tls: [{secretName: web, hosts: [shop.example.com, blog.example.com]}]`)}, "web allow Warn" + leftOut},
		"or a third, for all": {[]string{ownerIngress("site", "", ""), ownerIngress("zoo", "", blog), ownerIngress("zzz", "", `tls: [{secretName: web, hosts: ["*.example.com"]}]`)},
			"web allow Warn" + leftOut + "\nweb allow Warn" + strings.NewReplacer("zoo", "zzz", "blog", "*").Replace(leftOut)},
		"the first covers both": {[]string{ownerIngress("site", "", `tls: [{secretName: web, hosts: ["*.example.com"]}]`), ownerIngress("zoo", "", blog)}, ""},
	} {
		if got := faultsOf(t, policy.Member, test.objects...); got != test.want {
			t.Errorf("%s:\ngot  %s\nwant %s", what, got, test.want)
		}
	}
	byDefault := strings.Replace(ownerIngress("site", "", ""), "cert-manager.io/cluster-issuer: acme", `kubernetes.io/tls-acme: "true"`, 1)
	if got := faultsOf(t, policy.Member, certificate("written", "", issued), byDefault); !strings.HasPrefix(got, "web allow Unknown/IssuerNotFound") {
		t.Errorf("with an issuer that may not be set: %s", got)
	}
	const expired = `{notAfter: "2021-01-01T00:00:00Z", conditions: [{type: Ready, status: "False", reason: Expired}]}`
	if got := faultsOf(t, policy.Member, certificate("a", young, expired), certificate("b", old, "{}")); !strings.HasPrefix(got, "a allow Warn/SecretTaken") {
		t.Errorf("with a Secret that only a status shows: %s", got)
	}
	checkRows(t, map[string]row{"the Secret cannot be read, and neither is Ready": {
		world{objects: []string{certificate("web", young, "{}"), certificate("b", old, "{}"), acmeIssuer("acme", letsEncrypt, `{dns01: {}}`)}, hidden: noSecrets},
		"Warn/SecretTaken allow", "Certificate b also writes Secret shop/web, and cert-manager issues only one of the two",
	}})
}
