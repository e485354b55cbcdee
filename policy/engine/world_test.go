package engine_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/test/apitest"
)

// Objects are written as their kind and then YAML's flow style.
const (
	fromKarmada = `work.karmada.io/name: work`
	viaPublic   = `{http01: {gatewayHTTPRoute: {parentRefs: [{namespace: edge, name: public}]}}}`
	viaOwner    = `{http01: {gatewayHTTPRoute: {}}}`
	openHTTP    = `{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}`
	letsEncrypt = `server: "https://acme-v02.api.letsencrypt.org/directory"`
	privateCA   = `server: "https://ca.example.net/dir"`

	localSecret   = `Secret {metadata: {namespace: shop, name: web}}`
	karmadaSecret = `Secret {metadata: {namespace: shop, name: web, annotations: {` + fromKarmada + `}}}`

	noSecretYet = `{conditions: [{type: Ready, status: "False", reason: DoesNotExist}, {type: Issuing, status: "True", reason: DoesNotExist}]}`
	issued      = `{revision: 1, notAfter: "2099-01-01T00:00:00Z", conditions: [{type: Ready, status: "True"}]}`
	delivered   = `{notAfter: "2099-01-01T00:00:00Z", conditions: [{type: Ready, status: "True"}]}`
	renewing    = `{revision: 1, notAfter: "2099-01-01T00:00:00Z", conditions: [{type: Ready, status: "True"}, {type: Issuing, status: "True", reason: Renewing}]}`
)

// reissuing is the status of a Certificate that has issued here, and whose Secret no longer suits it.
func reissuing(reason string) string {
	return fmt.Sprintf(`{revision: 1, notAfter: "2099-01-01T00:00:00Z", conditions: [{type: Ready, status: "False", reason: %s}, {type: Issuing, status: "True", reason: %[1]s}]}`, reason)
}

func acmeIssuer(name, fields string, solvers ...string) string {
	return fmt.Sprintf(`ClusterIssuer {metadata: {name: %s}, spec: {acme: {%s, solvers: [%s]}}}`, name, fields, strings.Join(solvers, ", "))
}

// ownerGateway asks for Certificate shop/web, and has only an HTTPS listener unless it is given more.
func ownerGateway(annotations string, listeners ...string) string {
	return fmt.Sprintf(`Gateway {metadata: {namespace: shop, name: gw, annotations: {cert-manager.io/cluster-issuer: acme, %s}}, spec: {listeners: [%s]}}`,
		annotations, strings.Join(append([]string{httpsListener("shop.example.com", "web")}, listeners...), ", "))
}

func httpsListener(hostname, secret string) string {
	return fmt.Sprintf(`{name: %s, protocol: HTTPS, port: 443, hostname: %q, tls: {certificateRefs: [{name: %[1]s}]}}`, secret, hostname)
}

func edgeGateway(name, status string, listeners ...string) string {
	return fmt.Sprintf(`Gateway {metadata: {namespace: edge, name: %s}, spec: {listeners: [%s]}, status: {%s}}`, name, strings.Join(listeners, ", "), status)
}

// ownerIngress asks for Certificate shop/web, unless its spec says otherwise.
func ownerIngress(name, annotations, spec string) string {
	return fmt.Sprintf(`Ingress {metadata: {namespace: shop, name: %s, annotations: {cert-manager.io/cluster-issuer: acme, %s}}, spec: {%s}}`,
		name, annotations, cmp.Or(spec, `tls: [{secretName: web, hosts: [shop.example.com]}]`))
}

// A world is a member, and one evaluation of its Certificate shop/web.
type world struct {
	// allChecks runs those that the role and the policy leave out.
	allChecks bool
	// objects come after the incident's: an owner that Karmada delivers, and an issuer whose Gateway is missing.
	objects []string
	policy  string
	status  string
	stage   certmanager.Stage
	// hidden are the kinds that certfence may not read.
	hidden []cluster.Kind
	edit   func(*engine.Subject)
}

var noSecrets = []cluster.Kind{cluster.Secret}

func storeOf(t *testing.T, objects ...string) *cluster.Store {
	t.Helper()
	store := &cluster.Store{}
	for _, text := range objects {
		kind, body, _ := strings.Cut(text, " ")
		object := cluster.Kind(kind).New()
		if err := yaml.UnmarshalStrict([]byte(body), object); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		store.Add(object)
	}
	return store
}

func (w world) evaluate(t *testing.T, e engine.Engine, only policy.Check) engine.Report {
	t.Helper()
	objects := []string{acmeIssuer("acme", letsEncrypt, viaPublic)}
	if !slices.ContainsFunc(w.objects, func(text string) bool { return strings.Contains(text, "cert-manager.io/cluster-issuer") }) {
		objects = append(objects, ownerGateway(fromKarmada))
	}
	store := storeOf(t, append(objects, w.objects...)...)
	subjects := engine.Subjects(store)
	i := slices.IndexFunc(subjects, func(s engine.Subject) bool { return s.Certificate.Name == "web" })
	if i < 0 {
		t.Fatal("nothing asks for shop/web")
	}
	subject := subjects[i]
	subject.Stage, subject.Only = w.stage, only
	subject.Certificate = subject.Certificate.DeepCopy()
	if w.status != "" {
		subject.Certificate.Status = *apitest.Decode[cmapi.CertificateStatus]("%s", w.status)
	}
	if w.edit != nil {
		w.edit(&subject)
	}
	documents := make([]*policy.Document, 2)
	for i, text := range []string{`{topology: {mode: enforce}, preflight: {mode: enforce}}`, w.policy} {
		var err error
		if documents[i], err = policy.Parse(text); err != nil {
			t.Fatal(err)
		}
	}
	e.Policy, e.Now = policy.Merge(documents...), time.Now()
	var gaps []cluster.Gap
	for _, kind := range w.hidden {
		gaps = append(gaps, cluster.Gap{Kind: kind, Cause: cluster.Forbidden})
	}
	visible := storeOf(t, slices.DeleteFunc(append(objects, w.objects...), func(text string) bool {
		kind, _, _ := strings.Cut(text, " ")
		return slices.Contains(w.hidden, cluster.Kind(kind))
	})...)
	view := cluster.Restore(visible, gaps).View(t.Context())
	if w.allChecks {
		return e.EvaluateAll(t.Context(), subject, view)
	}
	return e.Evaluate(t.Context(), subject, view)
}

// A row pins a topology result: its verdict, reason and what the policy does, then any words that people act on.
type row struct {
	world
	want, says string
}

func checkRows(t *testing.T, rows map[string]row) {
	t.Helper()
	for what, test := range rows {
		t.Run(what, func(t *testing.T) {
			expectResult(t, test.evaluate(t, engine.Engine{Role: policy.Member}, policy.TopologyCheck).Topology, test)
		})
	}
}

func expectResult(t *testing.T, r *engine.CheckResult, test row) {
	t.Helper()
	got := fmt.Sprintf("%s/%s %s", r.Verdict, r.Reason, r.Does)
	words := strings.Join([]string{r.Message, r.AllowedBecause, r.HeldBecause, r.RedirectedTo}, " | ")
	if got != test.want || !strings.Contains(words, test.says) {
		t.Errorf("got  %s: %s\nwant %s: %s", got, words, test.want, test.says)
	}
}
