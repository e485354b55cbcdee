package diagnose

import (
	"fmt"
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
)

// A row wants the first cause to start with its first text, and to contain the others. With none, all must be quiet.
type row struct {
	changes []change
	want    []string
}

func given(changes ...change) row { return row{changes: changes} }

func (r row) wants(texts ...string) row { return row{r.changes, texts} }

func runRows(t *testing.T, rows map[string]row) {
	for name, r := range rows {
		t.Run(name, func(t *testing.T) {
			got := ""
			if cause := newWorld(r.changes...).cause(t); cause.Found() {
				got = fmt.Sprintf("%s %s: %s", cause.Verdict, cause.Reason, cause.Describe())
			}
			if r.want == nil && got != "" {
				t.Errorf("want no cause, got %s", got)
			}
			for n, text := range r.want {
				if at := strings.Index(got, text); at < 0 || (n == 0 && at > 0) {
					t.Errorf("want %q in %q", text, got)
				}
			}
		})
	}
}

func with(objects ...client.Object) change {
	return func(w *world) { w.others = append(w.others, objects...) }
}

func running(image string, args ...string) change {
	return func(w *world) {
		name, _, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
		d := &appsv1.Deployment{ObjectMeta: object(name), Status: appsv1.DeploymentStatus{ReadyReplicas: 1}}
		d.Namespace, d.Spec.Template.Labels = "system", map[string]string{"app": name}
		d.Spec.Template.Spec.Containers = []corev1.Container{{Image: image, Args: args}}
		with(d)(w)
	}
}

func certManager(version string, args ...string) change {
	return running("cert-manager-controller:v"+version, append(args, "--cluster-resource-namespace=$(POD_NAMESPACE)")...)
}

// crashing applies to the Deployment that was added last.
func crashing(reason string) change {
	return func(w *world) {
		d := w.others[len(w.others)-1].(*appsv1.Deployment)
		d.Status.ReadyReplicas = 0
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name, Labels: d.Spec.Template.Labels}}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: "main", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: reason}},
		}}
		with(pod)(w)
	}
}

func healthy(w *world) { issued(-30*day, -60*day)(w) }

// revised has a Certificate of that age reach a revision. Its last certificate, of 90 days, is seconds old.
func revised(revision int, age time.Duration) change {
	return func(w *world) {
		byVault(w)
		issued(-60*day, -90*day)(w)
		w.cert.CreationTimestamp, w.cert.Status.Revision, w.cert.Status.NotBefore = *ago(age), &revision, ago(5*time.Second)
		secret := &corev1.Secret{ObjectMeta: object("web")}
		secret.CreationTimestamp = *ago(age)
		with(secret)(w)
	}
}

func secret(edit func(*corev1.Secret)) change {
	return func(w *world) { edit(w.others[0].(*corev1.Secret)) }
}

func issuingFor(reason string) change {
	return func(w *world) {
		w.cert.Status.Conditions = []cmapi.CertificateCondition{
			{Type: "Issuing", Status: "True", Reason: reason, Message: "because", LastTransitionTime: ago(time.Second)},
		}
	}
}

func requestFor(revision int, name string, age time.Duration, owned bool) change {
	return func(w *world) {
		request := &cmapi.CertificateRequest{ObjectMeta: object(name)}
		request.CreationTimestamp = *ago(age)
		request.Annotations = map[string]string{cmapi.CertificateRequestRevisionAnnotationKey: fmt.Sprint(revision)}
		if w.cert.UID = "web"; owned {
			controlledBy(w.cert, request)
		}
		with(request)(w)
	}
}

func byVault(w *world) {
	noOrder(w)
	w.issuer.Spec.IssuerConfig = cmapi.IssuerConfig{Vault: &cmapi.VaultIssuer{}}
}

func requestFailed(message string) change {
	return func(w *world) {
		requestSays("Ready", cmmeta.ConditionFalse, message)(w)
		w.request.Status.Conditions[0].Reason = cmapi.CertificateRequestReasonFailed
	}
}

// throughIngress has the solver served by an Ingress of a class: its own, or the site's with these annotations.
func throughIngress(class string, pathType networkingv1.PathType, site map[string]string) change {
	return func(w *world) {
		solver := &cmacme.ACMEChallengeSolverHTTP01Ingress{IngressClassName: &class}
		ingress := &networkingv1.Ingress{ObjectMeta: object("carrier")}
		if ingress.Annotations = site; site == nil {
			controlledBy(w.challenge, ingress)
		} else {
			solver = &cmacme.ACMEChallengeSolverHTTP01Ingress{Name: ingress.Name}
		}
		paths := []networkingv1.HTTPIngressPath{{Path: "/.well-known/acme-challenge/x", PathType: &pathType}}
		ingress.Spec.IngressClassName, ingress.Spec.Rules = &class, make([]networkingv1.IngressRule, 1)
		ingress.Spec.Rules[0].HTTP = &networkingv1.HTTPIngressRuleValue{Paths: paths}
		ingress.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{IP: "192.0.2.10"}}
		solvedBy(cmacme.ACMEChallengeSolver{HTTP01: &cmacme.ACMEChallengeSolverHTTP01{Ingress: solver}})(w)
		with(ingress)(w)
	}
}

func gatewayOfClass(class string) change {
	return func(w *world) { w.gateway.Spec.GatewayClassName = gwapi.ObjectName(class) }
}

// askedForBy leaves no Certificate, but an Ingress or a Gateway with this annotation.
func askedForBy(kind, annotation, value string) change {
	return func(w *world) {
		w.cert, w.request, w.order, w.challenge = nil, nil, nil, nil
		meta := object("web")
		meta.Annotations = map[string]string{annotation: value}
		if kind == "Ingress" {
			tls := []networkingv1.IngressTLS{{Hosts: []string{"shop.example.com"}, SecretName: "web"}}
			with(&networkingv1.Ingress{ObjectMeta: meta, Spec: networkingv1.IngressSpec{TLS: tls}})(w)
			return
		}
		with(&gwapi.Gateway{ObjectMeta: meta, Spec: gwapi.GatewaySpec{Listeners: []gwapi.Listener{{
			Name: "https", Protocol: "HTTPS", Port: 443, Hostname: new(gwapi.Hostname("shop.example.com")),
			TLS: &gwapi.ListenerTLSConfig{Mode: new(gwapi.TLSModeTerminate), CertificateRefs: []gwapi.SecretObjectReference{{Name: "web"}}},
		}}}})(w)
	}
}

func TestControllerDown(t *testing.T) {
	const down = "Fail ControllerDown: Deployment system/cert-manager-controller is not running"
	restarted := func(since time.Duration) change {
		return func(w *world) {
			crashing("OOMKilled")(w)
			w.others[0].(*appsv1.Deployment).Status.ReadyReplicas = 1
			status := &w.others[1].(*corev1.Pod).Status.ContainerStatuses[0]
			status.State, status.RestartCount, status.LastTerminationState.Terminated.FinishedAt = corev1.ContainerState{}, 80, *ago(since)
		}
	}
	runRows(t, map[string]row{
		"ready":         given(healthy, certManager("1.21.3")),
		"out of memory": given(healthy, certManager("1.21.3"), crashing("OOMKilled")).wants(down, "raise its memory limit"),
		"crashing":      given(certManager("1.21.3", "--enable-gateway-api"), crashing("Error")).wants(down, "Gateway API CRD"),
		"scaled to zero": given(healthy, certManager("1.21.3"), func(w *world) {
			d := w.others[0].(*appsv1.Deployment)
			d.Spec.Replicas, d.Status.ReadyReplicas = new(int32(0)), 0
		}).wants(down, "scale it up"),
		"a template on the control plane": given(healthy, certManager("1.21.3"), crashing("Error"),
			func(w *world) { w.role = policy.ControlPlane }),
		"between two crashes":                      given(certManager("1.21.3"), restarted(time.Minute)).wants("Unknown Unexplained", "keeps crashing (80 restarts, last after OOMKilled)"),
		"crashes that are over":                    given(certManager("1.21.3"), restarted(day)).wants("Unknown Unexplained", "does not have the solver's route"),
		"the webhook alone, with nothing to issue": given(healthy, running("cert-manager-webhook"), crashing("Error")),
		"the webhook, which every request needs": given(running("cert-manager-webhook"), crashing("Error")).
			wants("Unknown Unexplained", "system/cert-manager-webhook is not running"),
	})
}

func TestSettingsReplaceGuesses(t *testing.T) {
	const notIssued = "Fail SecretNotIssued"
	gateway := askedForBy("Gateway", cmapi.IngressClusterIssuerNameAnnotationKey, "acme")
	byDefault := askedForBy("Ingress", "kubernetes.io/tls-acme", "true")
	queued := behind(func(other *cmacme.Challenge) { other.Spec.DNSName, other.CreationTimestamp = "b.example.com", *ago(0) })
	runRows(t, map[string]row{
		"Gateways are off in 1.21": given(gateway, certManager("1.21.3")).
			wants(notIssued, "1.21.3 runs without support for Gateways", "chart's config.gatewayAPI.enabled"),
		"Gateways are off in 1.20": given(gateway, certManager("1.20.2")).wants(notIssued, "chart's config.enableGatewayAPI"),
		"Gateways are on":          given(gateway, certManager("1.21.3", "--enable-gateway-api")).wants(notIssued, "it; check that it was started"),
		"the release is unknown":   given(gateway).wants(notIssued, "config.gatewayAPI.enabled (config.enableGatewayAPI before 1.21)"),
		"the solver needs them too": given(unpresentedFor("gateway api is not enabled"), certManager("1.21.3")).
			wants("Fail ChallengeNotPresented", "config.gatewayAPI.enabled"),
		"the shim is off": given(gateway, certManager("1.21.3", "--enable-gateway-api", "--controllers=*,-gateway-shim")).
			wants(notIssued, "turns off gateway-shim"),
		"no default issuer": given(byDefault, certManager("1.21.3")).wants(notIssued, "has no Certificate"),
		"a default issuer": given(byDefault, certManager("1.21.3", "--default-issuer-name=acme", "--default-issuer-kind=ClusterIssuer")).
			wants(notIssued, "cert-manager has not created it"),
		"every slot is taken": given(queued, certManager("1.21.3", "--max-concurrent-challenges=1")).wants("Warn WaitingForSlot", "all 1 of its slots"),
		"a slot is free":      given(queued, certManager("1.21.3")).wants("Warn WaitingForSlot", "it has a free slot"),
		"the back-off": given(orderFailed("boom"), certManager("1.21.3", "--certificate-request-minimum-backoff-duration=10m")).
			wants("Fail IssuanceFailed", "tries again at 2030-06-15 12:10 UTC"),
		"the namespace of Secrets": given(issuerSays(`secrets "token" not found`), certManager("1.21.3")).
			wants("Fail IssuerNotReady", "create Secret system/token"),
	})
}

func TestNotApproved(t *testing.T) {
	const notApproved = "Fail NotApproved: CertificateRequest web-1 has been neither approved nor denied since 2030-06-15 10:00 UTC"
	off := certManager("1.21.3", "--controllers=-certificaterequests-approver")
	runRows(t, map[string]row{
		"no approver":            given(noOrder, off).wants(notApproved, "if an approver runs", "disableAutoApproval"),
		"no policy selects it":   given(noOrder, off, running("cert-manager-approver-policy")).wants(notApproved, "CertificateRequestPolicy"),
		"the approver is down":   given(noOrder, off, running("cert-manager-approver-policy"), crashing("Error")).wants(notApproved, "CrashLoopBackOff"),
		"an issuer that waits":   given(requestSays("Ready", "False", "Initializing")).wants(notApproved),
		"an issuer that doesn't": given(requestSays("Ready", "False", "Submitted to the CA")).wants("Unknown Unexplained"),
		"denied":                 given(requestSays("Denied", "True", "No policy approved this request")).wants("Fail IssuanceFailed"),
		"an external issuer": given(noOrder, func(w *world) { w.cert.Spec.IssuerRef.Group = "pki.example.com" }).
			wants(notApproved, "check the issuer's group", "approveSignerNames"),
		"approved, for a group that nothing serves": given(requestSays("Approved", "True", ""),
			func(w *world) { w.cert.Spec.IssuerRef.Group = "certmanager.k8s.io" }).wants("Unknown Unexplained", "correct the issuer's group"),
		"a new request": given(noOrder, off, issuingFor("DoesNotExist"),
			func(w *world) { w.request.CreationTimestamp = *ago(4 * time.Minute) }),
	})
}

func TestRequestBlocked(t *testing.T) {
	noRequest := func(w *world) { w.request, w.order, w.challenge = nil, nil, nil }
	runRows(t, map[string]row{
		"its name is taken":     given(noRequest, requestFor(1, "web-1", day, false)).wants("Fail RequestBlocked", "shop/web-1 belongs to no"),
		"before the renewal":    given(revised(1, day), requestFor(2, "web-2", day, false)).wants("Warn RequestBlocked", "shop/web-2"),
		"of a revision gone by": given(revised(3, day), requestFor(2, "web-2", day, false)),
		"two for one revision": given(noRequest, requestFor(1, "web-a", day, true), requestFor(1, "web-b", day, true)).
			wants("Fail RequestBlocked", "web-a", "web-b", "runs only once"),
		"an Order is in the way": given(requestSays("Ready", "False", `Failed create new order resource shop/web-1-2: "web-1-2" already exists`)).
			wants("Unknown Unexplained: delete the Order of that name"),
	})
}

func TestReissueLoop(t *testing.T) {
	const loop = "Fail ReissueLoop: it is reissued in a loop"
	looping := revised(5000, 200*day)
	recreated := secret(func(s *corev1.Secret) { s.CreationTimestamp = *ago(5 * time.Second) })
	lasting := func(lifetime, renewedAfter time.Duration) change {
		return func(w *world) { w.cert.Status.NotAfter, w.cert.Status.RenewalTime = ago(-lifetime), ago(-renewedAfter) }
	}
	runRows(t, map[string]row{
		"seven in four minutes": given(revised(7, 4*time.Minute), issuingFor("SecretMismatch")).wants(loop, "revision 7 in 4m", "says: because"),
		"another manager": given(looping, secret(func(s *corev1.Secret) {
			s.ManagedFields = []metav1.ManagedFieldsEntry{
				{Manager: "cert-manager-certificates-issuing"}, {Manager: "helm", FieldsV1: metav1.NewFieldsV1(`{"f:data":{"f:tls.key":{}}}`)},
				{Manager: "labeller", FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{}}`)},
			}
		})).wants(loop, "also written by helm;"),
		"an operator": given(looping, secret(func(s *corev1.Secret) {
			s.OwnerReferences = []metav1.OwnerReference{{Kind: "SealedSecret", Name: "web", Controller: new(true)}}
		})).wants(loop, "also written by SealedSecret web"),
		"something deletes the Secret": given(looping, recreated).wants(loop, "something deletes Secret web"),
		"Argo CD prunes it": given(looping, recreated, func(w *world) {
			w.cert.Spec.SecretTemplate = &cmapi.CertificateSecretTemplate{Annotations: map[string]string{"argocd.argoproj.io/tracking-id": "x"}}
		}).wants(loop, "Argo CD"),
		"due at once":             given(looping, lasting(30*day, 30*time.Second)).wants(loop, "valid for 30d", "renewBefore"),
		"the spec flaps":          given(revised(900, day), func(w *world) { w.cert.Generation = 1200 }).wants(loop, "its spec keeps changing"),
		"the request is mutated":  given(looping, issuingFor("RequestChanged")).wants(loop, "mutating webhook"),
		"cert-manager runs twice": given(looping, certManager("1.21.3"), running("old-cert-manager-controller")).wants(loop, "runs twice"),

		"dated back by the CA": given(revised(9, 10*time.Minute), func(w *world) { w.cert.Status.NotBefore = ago(61 * time.Minute) }).wants(loop),
		"halted by the CA's limit": given(orderFailed(limitText+"too many certificates (5) already issued for this exact set of identifiers"),
			with(&corev1.Secret{ObjectMeta: object("web")}), func(w *world) {
				w.cert.Status.Revision, w.cert.Status.Conditions = new(5), append(w.cert.Status.Conditions, cmapi.CertificateCondition{Type: "Ready", Reason: "MissingData"})
				w.cert.Status.Conditions[0].Message = w.order.Status.Reason
			}).wants("Fail RateLimited", "reissued in a loop: something empties Secret web"),

		"short-lived":              given(revised(7200, 200*day), lasting(time.Hour, 40*time.Minute)),
		"renewed daily":            given(revised(200, 200*day), lasting(90*day, day)),
		"a few manual renewals":    given(revised(4, time.Hour)),
		"names added one by one":   given(revised(20, time.Hour), func(w *world) { w.cert.Generation = 20 }),
		"a loop that has ended":    given(looping, func(w *world) { w.cert.Status.NotBefore = ago(3 * day) }),
		"its next renewal":         given(looping, requestFor(4999, "web-4999", 60*day, true), requestFor(5000, "web-5000", 0, true)),
		"restored with its status": given(looping, func(w *world) { w.cert.Labels = map[string]string{restoreLabel: "r"} }),
	})
}

func TestSolverNotServed(t *testing.T) {
	const notServed = "Warn SolverNotServed: nothing serves the challenge for shop.example.com"
	unprogrammed := func(message string) change {
		return func(w *world) {
			w.gateway.Status.Conditions = []metav1.Condition{{Type: "Programmed", Status: "False", Reason: "Invalid", Message: message}}
		}
	}
	runRows(t, map[string]row{
		"its controller is down":     given(gatewayOfClass("istio"), running("istio/pilot"), crashing("Error")).wants(notServed, "system/pilot"),
		"another controller is":      given(gatewayOfClass("istio"), running("traefik"), crashing("Error")).wants("Unknown Unexplained"),
		"it waits for the Secret":    given(unprogrammed("Secret shop/web not found")).wants(notServed, "issue-temporary-certificate"),
		"it is not programmed":       given(unprogrammed("no quota")).wants(notServed, "(Invalid: no quota); fix what its status reports"),
		"beside a route of no reply": given(unprogrammed("no quota"), route()).wants("Warn RouteNotAccepted", "besides, nothing serves"),
	})
}

func TestWaitInsteadOfSelfCheck(t *testing.T) {
	waiting := func(wait time.Duration) change {
		return func(w *world) {
			w.challenge.Spec.Solver.WaitInsteadOfSelfCheck, w.challenge.Status.PresentedAt = &metav1.Duration{Duration: wait}, ago(time.Hour)
		}
	}
	hairpin := saying(get + `"http://shop.example.com/x": dial tcp 192.0.2.10:80: i/o timeout`)
	runRows(t, map[string]row{
		"within the wait":      given(byDNS01("key"), waiting(2*time.Hour)),
		"not for a slow CA":    given(saying("unexpected non-ACME API error: context deadline exceeded")).wants("Warn KnownIssue"),
		"long after it":        given(byDNS01("key"), waiting(time.Minute)).wants("Unknown Unexplained"),
		"offered for hairpin":  given(hairpin, certManager("1.21.3")).wants("Warn SelfCheckBlocked", "waitInsteadOfSelfCheck on the solver;"),
		"with the release due": given(hairpin, certManager("1.20.2")).wants("Warn SelfCheckBlocked", "which needs cert-manager 1.21"),
	})
}

func TestCuresOfIssuers(t *testing.T) {
	const (
		failed = "Fail IssuanceFailed"
		vault  = "Vault failed to sign certificate: Error making API request.\n\nURL: POST https://vault.example.com/v1/"
	)
	runRows(t, map[string]row{
		"a directory's 404": given(issuerSays("Failed to register ACME account: 404 : 404 page not found")).
			wants("Fail IssuerNotReady", "set spec.acme.server"),
		"a name outside the role": given(byVault, requestFailed(vault+"pki/sign/web\nCode: 400. Errors:\n\n* subject alternate name a.example.com not allowed by this role")).
			wants(failed, "allowed_domains"),
		"the wrong key":    given(byVault, requestFailed(vault+"pki/sign/web\nCode: 400. Errors:\n\n* role requires keys of type rsa")).wants(failed, "key_type"),
		"no right to sign": given(byVault, requestFailed(vault+"pki/sign/web\nCode: 403. Errors:\n\n* permission denied")).wants(failed, "Vault policy"),
		"no login": given(byVault, issuerSays(vault+"auth/kubernetes/login\nCode: 403. Errors:\n\n* permission denied")).
			wants("Fail IssuerNotReady", "Vault refuses the login"),
		"sealed, while the issuer is Ready": given(byVault, requestSays("Ready", "False", "Failed to initialise vault client for signing: Vault is sealed")).
			wants("Unknown Unexplained: unseal Vault; if that is done, delete CertificateRequest web-1"),
		"the key was replaced meanwhile": given(byVault, requestFailed("CSR not signed by referenced private key")).wants(failed, "cmctl renew"),
		"a leaf as the CA": given(byVault, issuerSays("Error getting keypair for CA issuer: certificate is not a CA")).
			wants("Fail IssuerNotReady", "isCA: true"),
		"Vault's address": given(byVault, issuerSays("Failed to verify Vault is initialized and unsealed: dial tcp: no such host")).
			wants("Fail IssuerNotReady", "resolve and reach its server"),
	})
}
