package app_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	"github.com/karmada-io/karmada/pkg/util/names"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/app"
	"github.com/certfence/certfence/test/certtest"
	"github.com/certfence/certfence/test/dnstest"
	"github.com/certfence/certfence/test/lab"
)

const (
	hostname  = "shop.example.com"
	namespace = "shop"
	secret    = "shop-example-com"
	member    = "east"

	atEdge    = hostname + ". A " + lab.EdgeAddress
	elsewhere = hostname + ". A " + lab.ElsewhereAddress
)

// A world is the incident in small, as dumps and a zone: the control plane has
// issued one certificate and sent it east, where the shim's copy is stuck.
type world struct {
	controlPlane, east []client.Object
	zone               string

	// These are among the objects, for tests to change.
	issuer                          *cmapi.ClusterIssuer
	issued, copied                  *cmapi.Certificate
	gateway                         *gwapi.Gateway
	challenge                       *cmacme.Challenge
	delivered                       *corev1.Secret
	secretWork                      *workv1alpha1.Work
	propagation                     *policyv1alpha1.PropagationPolicy
	public, edgePolicy, otherSecret client.Object
}

var (
	longAgo   = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	authority = certtest.Root("Example CA", longAgo, longAgo.AddDate(80, 0, 0))
)

func holding(s *corev1.Secret, leaf *certtest.Certificate) *corev1.Secret {
	s.Data = map[string][]byte{corev1.TLSCertKey: certtest.PEM(leaf, authority)}
	return s
}

func newWorld() *world {
	w := &world{zone: atEdge, public: lab.Gateway("edge", "public", lab.HTTPListener())}
	w.issuer = &cmapi.ClusterIssuer{ObjectMeta: lab.Meta("", "acme")}
	w.issuer.Spec.ACME = &cmacme.ACMEIssuer{
		Server: "https://acme-v02.api.letsencrypt.org/directory", Solvers: []cmacme.ACMEChallengeSolver{lab.GatewaySolver("edge", "public")},
	}
	template := lab.TenantGateway(namespace, "web", w.issuer, hostname)
	w.gateway, w.delivered = propagated(template.DeepCopy()), propagated(lab.SecretFor(namespace, hostname))
	w.issued, w.copied = ready(w.shimCertificate(template)), w.shimCertificate(w.gateway)
	holding(w.delivered, authority.Leaf(longAgo, w.issued.Status.NotAfter.Time, hostname))
	w.secretWork = work("Secret", secret)
	w.propagation = &policyv1alpha1.PropagationPolicy{ObjectMeta: lab.Meta(namespace, "secrets")}
	w.propagation.Spec.ResourceSelectors = []policyv1alpha1.ResourceSelector{{APIVersion: "v1", Kind: "Secret"}}
	w.edgePolicy = lab.PolicyConfigMap("edge", "preflight: {edge: {addresses: ["+lab.EdgeAddress+"]}}")
	w.otherSecret = &corev1.Secret{ObjectMeta: lab.Meta("default", "shows-that-the-dump-has-secrets")}

	attempt := w.attempt(w.copied)
	w.challenge = attempt[2].(*cmacme.Challenge)
	w.controlPlane = []client.Object{w.issuer, w.public, template, w.issued, work("Gateway", "web"), w.secretWork, w.propagation, w.edgePolicy}
	w.east = slices.Concat(attempt, []client.Object{w.issuer, w.gateway, w.copied, w.delivered, w.otherSecret})
	return w
}

func (w *world) shimCertificate(owner client.Object) *cmapi.Certificate {
	cert := lab.Certificate(namespace, w.issuer, hostname)
	cert.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "cert-manager-gateway-shim"}}
	return controlledBy(owner, cert)
}

// attempt gives a request, its Order and its Challenge, which has shown a 404 for ages.
func (w *world) attempt(cert *cmapi.Certificate) []client.Object {
	request := controlledBy(cert, &cmapi.CertificateRequest{ObjectMeta: lab.Meta(namespace, cert.Name+"-1")})
	order := controlledBy(request, &cmacme.Order{
		ObjectMeta: lab.Meta(namespace, request.Name+"-2"),
		Spec:       cmacme.OrderSpec{DNSNames: cert.Spec.DNSNames, IssuerRef: cert.Spec.IssuerRef},
		Status:     cmacme.OrderStatus{State: cmacme.Pending},
	})
	return []client.Object{request, order, controlledBy(order, &cmacme.Challenge{
		ObjectMeta: lab.Meta(namespace, order.Name+"-3"),
		Spec:       cmacme.ChallengeSpec{DNSName: cert.Spec.DNSNames[0], IssuerRef: cert.Spec.IssuerRef, Solver: w.issuer.Spec.ACME.Solvers[0]},
		Status:     cmacme.ChallengeStatus{State: cmacme.Pending, Processing: true, Reason: lab.StuckAt404},
	})}
}

// remove takes objects out of both clusters.
func (w *world) remove(objects ...client.Object) {
	gone := func(object client.Object) bool { return slices.Contains(objects, object) }
	w.controlPlane, w.east = slices.DeleteFunc(w.controlPlane, gone), slices.DeleteFunc(w.east, gone)
}

// applyFix leaves the member as fix would.
func (w *world) applyFix() {
	delete(w.gateway.Annotations, cmapi.IngressClusterIssuerNameAnnotationKey)
	w.east = []client.Object{w.issuer, w.gateway, w.delivered, w.otherSecret}
}

// unissue goes back to before the control plane had issued.
func (w *world) unissue() {
	w.issued.Status = cmapi.CertificateStatus{}
	w.controlPlane = append(w.controlPlane, w.attempt(w.issued)...)
	w.remove(w.secretWork, w.delivered)
}

func kindOf(object client.Object) schema.GroupVersionKind {
	kind, err := apiutil.GVKForObject(object, lab.Scheme)
	if err != nil {
		panic(err)
	}
	return kind
}

func controlledBy[T client.Object](owner client.Object, object T) T {
	owner.SetUID(types.UID(kindOf(owner).Kind + "-" + owner.GetName()))
	object.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, kindOf(owner))})
	return object
}

func propagated[T client.Object](object T) T {
	annotations := map[string]string{workv1alpha2.WorkNameAnnotation: "w", workv1alpha2.WorkNamespaceAnnotation: "karmada-es-" + member}
	maps.Copy(annotations, object.GetAnnotations())
	object.SetAnnotations(annotations)
	return object
}

func work(kind, name string) *workv1alpha1.Work {
	return &workv1alpha1.Work{ObjectMeta: lab.Meta("karmada-es-"+member, names.GenerateWorkName(kind, name, namespace))}
}

func ready(cert *cmapi.Certificate) *cmapi.Certificate {
	cert.Status = cmapi.CertificateStatus{
		NotAfter:   new(metav1.Date(2099, time.March, 1, 0, 0, 0, 0, time.UTC)),
		Conditions: []cmapi.CertificateCondition{{Type: cmapi.CertificateConditionReady, Status: cmmeta.ConditionTrue}},
	}
	return cert
}

// run runs a fleet command on the world's dumps.
func (w *world) run(t *testing.T, args ...string) (stdout string, status int) {
	t.Helper()
	args = append(args, "-f", writeDump(t, "hub.json", w.controlPlane), "-f", writeDump(t, member+".json", w.east))
	if args[0] != "fix" {
		args = append(args, "--resolver", serveZone(t, w.zone).Addr())
	}
	stdout, stderr, status := certfence(t, args...)
	if stderr != "" {
		t.Fatal(stderr)
	}
	return stdout, status
}

// decode runs a fleet command for its JSON.
func (w *world) decode(t *testing.T, into any, args ...string) (status int) {
	t.Helper()
	stdout, status := w.run(t, append(args, "-o", "json")...)
	must(t, json.Unmarshal([]byte(stdout), into))
	return status
}

func certfence(t *testing.T, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	var out, errOut bytes.Buffer
	status = app.Run(t.Context(), append([]string{"certfence"}, args...), strings.NewReader(""), &out, &errOut)
	return out.String(), errOut.String(), status
}

func writeDump(tb testing.TB, name string, objects []client.Object) (path string) {
	tb.Helper()
	var dump bytes.Buffer
	for _, object := range objects {
		object.GetObjectKind().SetGroupVersionKind(kindOf(object))
		must(tb, json.NewEncoder(&dump).Encode(object))
	}
	return writeFile(tb, name, dump.String())
}

func writeFile(tb testing.TB, name, text string) (path string) {
	tb.Helper()
	path = filepath.Join(tb.TempDir(), name)
	must(tb, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func serveZone(tb testing.TB, zone string) *dnstest.Server {
	tb.Helper()
	server, err := dnstest.Start(zone + "\n")
	must(tb, err)
	tb.Cleanup(server.Close)
	return server
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func mentions(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

// setPolicy gives both clusters a policy that knows the edge.
func (w *world) setPolicy(text string) {
	w.remove(w.edgePolicy)
	for _, objects := range []*[]client.Object{&w.controlPlane, &w.east} {
		*objects = append(*objects, w.edgePolicy, lab.PolicyConfigMap("test", text))
	}
}

// failRenewal adds a certificate that expires in so many days, and whose renewal has failed.
func (w *world) failRenewal(name string, days int, message string) {
	cert := ready(lab.Certificate(namespace, w.issuer, name))
	cert.Status.NotAfter = new(metav1.NewTime(time.Now().Add(time.Duration(days)*24*time.Hour + time.Hour)))
	cert.Status.LastFailureTime = new(metav1.Now())
	cert.Status.Conditions = append(cert.Status.Conditions, cmapi.CertificateCondition{
		Type: cmapi.CertificateConditionIssuing, Status: cmmeta.ConditionFalse, Reason: "Failed", Message: message,
	})
	w.controlPlane, w.zone = append(w.controlPlane, cert), w.zone+"\n"+name+". A "+lab.EdgeAddress
}
