package diagnose

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/certfence/certfence/policy"
)

func TestRules(t *testing.T) {
	const unexplained404 = "Unknown Unexplained: the Challenge for shop.example.com does not finish: " +
		"the request, or a redirect of it, reaches a server that does not have the solver's route"
	const orWait = "; if the CA can validate it, set waitInsteadOfSelfCheck on the solver, which needs cert-manager 1.21"
	for name, tt := range map[string]struct {
		changes []change
		want    string
	}{
		"a 404 with no cause in sight": {nil, unexplained404},
		"a new Challenge gets its time": {
			[]change{unpresentedFor("boom"), func(w *world) { w.challenge.CreationTimestamp = *ago(time.Minute) }}, "",
		},
		"an error that is not in the table is quoted": {
			[]change{unpresentedFor("expected array\nof Record")},
			"Fail ChallengeNotPresented: cert-manager cannot publish the challenge for shop.example.com: expected array of Record",
		},
		"a ClusterIssuer's Secret is in the wrong namespace": {
			[]change{unpresentedFor(`error getting cloudflare secret: secrets "token" not found`)},
			`Fail ChallengeNotPresented: cert-manager cannot publish the challenge for shop.example.com: error getting cloudflare secret: ` +
				`secrets "token" not found; create the Secret in the Issuer's namespace, or for a ClusterIssuer in cert-manager's own`,
		},
		"a quota refuses the Pod when it is made again": {
			[]change{saying(selfCheck + `pods "x" is forbidden: exceeded quota: q`)},
			`Fail ChallengeNotPresented: cert-manager cannot publish the challenge for shop.example.com: pods "x" is forbidden: ` +
				`exceeded quota: q; make room in the namespace's quota or limits, or set the solver's resources or serviceType: ClusterIP`,
		},
		"the Pod cannot be scheduled": {
			[]change{pod(corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: "PodScheduled", Status: "False", Reason: "Unschedulable", Message: "taint"}}})},
			"Fail SolverNotRunning: Pod shop/solver, which answers the challenge for shop.example.com, does not run (Unschedulable: taint); " +
				"give the solver's podTemplate a nodeSelector and tolerations that some node meets",
		},
		"one Pod that runs is enough": {
			[]change{pod(corev1.PodStatus{Phase: corev1.PodFailed}), pod(corev1.PodStatus{Phase: corev1.PodRunning})}, unexplained404,
		},
		"the route is refused": {
			[]change{route("False")},
			"Fail RouteNotAccepted: Gateway shop/public refuses HTTPRoute shop/solver, which carries the challenge for shop.example.com " +
				"(NotAllowedByListeners); correct the Gateway's listeners, or the solver's parentRefs",
		},
		"one accepting parent is enough": {[]change{route("False", "True")}, unexplained404},
		"nobody answers for the route": {
			[]change{route()},
			"Warn RouteNotAccepted: no controller has answered for HTTPRoute shop/solver, which carries the challenge for shop.example.com; " +
				"check that its Gateway's class has a running controller, and that it watches this namespace",
		},
		"the solver is at another address": {
			[]change{servedAt("192.0.2.77")},
			"Warn SolverAddressDiffers: the challenge is served by Gateway edge/public at 192.0.2.77, but shop.example.com resolves to " +
				"192.0.2.10; have the solver use the Gateway or ingress class that the name points at",
		},
		"the name is an alias of the solver's load balancer": {
			[]change{servedAt("lb.example.net"), func(w *world) { w.zone = "shop.example.com. CNAME lb.example.net.\nlb.example.net. A 192.0.2.10\n" }},
			unexplained404,
		},
		"behind NAT, a timeout is no proof of another address": {
			[]change{servedAt("10.0.0.7"), saying(get + `"http://shop.example.com/x": dial tcp 192.0.2.10:80: i/o timeout`)},
			"Warn SelfCheckBlocked: shop.example.com resolves to 192.0.2.10 in public DNS, yet cert-manager cannot connect to it; check that " +
				"the cluster can reach its own public address (hairpin NAT), and that no firewall or NetworkPolicy closes port 80" + orWait,
		},
		"cluster DNS gives another address": {
			[]change{addresslessIngress, saying(get + `"http://shop.example.com/x": dial tcp 10.1.2.3:80: connect: connection refused`)},
			"Warn SelfCheckBlocked: shop.example.com resolves to 192.0.2.10 in public DNS, yet cert-manager cannot connect to it; " +
				"cluster DNS gives it 10.1.2.3 instead (split horizon); correct that, or set --acme-http01-solver-nameservers" + orWait,
		},
		"the solver's Ingress has no address": {
			[]change{addresslessIngress},
			`Warn IngressNotServed: Ingress shop/solver, which carries the challenge for shop.example.com, has the class "ngnix" and never ` +
				"got an address, so probably no controller serves it; set the solver's ingressClassName to the class that serves the name, " +
				"or have the solver edit that Ingress in place",
		},
		"the self-check is sent to HTTPS": {
			[]change{saying(get + `https://shop.example.com/x: remote error: tls: unrecognized name`)},
			"Warn RedirectedToHTTPS: the self-check of shop.example.com is redirected from HTTP to HTTPS, and fails there; exempt " +
				"/.well-known/acme-challenge/ from the redirect, or serve a temporary certificate until the first is issued",
		},
		"the record is not public": {
			[]change{byDNS01("stale")},
			"Warn RecordNotPublic: cert-manager wrote the TXT record for shop.example.com, but public DNS does not have it at " +
				"_acme-challenge.shop.example.com; it belongs in the zone shop.example.com, served by ns.example.net; " +
				"have the solver write there, not to a private, parent or duplicate zone",
		},
		"the record is public, and port 53 is closed": {
			[]change{byDNS01("key"), saying("Waiting for DNS-01 challenge propagation: dial udp 198.51.100.1:53: i/o timeout")},
			"Warn SelfCheckBlocked: public DNS has the TXT record for shop.example.com, yet cert-manager does not see it; " +
				"cert-manager cannot reach the zone's name servers; open port 53, or set --dns01-recursive-nameservers-only" + orWait,
		},
		"a failed lookup says nothing of the record": {
			[]change{byDNS01(), func(w *world) { w.dnsFault = "_acme-challenge.shop.example.com. TXT SERVFAIL" }},
			"Unknown Unexplained: the Challenge for shop.example.com does not finish: read cert-manager's log",
		},
		"an orphan holds the name": {
			[]change{behind(func(rival *cmacme.Challenge) { rival.OwnerReferences = nil })},
			"Fail StaleChallenge: shop.example.com waits for Challenge shop/work, which belongs to no current Order; delete that Challenge",
		},
		"a Challenge that cannot be deleted holds the name": {
			[]change{behind(func(rival *cmacme.Challenge) { rival.DeletionTimestamp = ago(time.Hour) })},
			"Fail StaleChallenge: shop.example.com waits for Challenge shop/work, which cannot finish being deleted; " +
				"remove its finalizer, and any record or solver that it left behind",
		},
		"a live Challenge holds the name": {
			[]change{behind()},
			"Warn WaitingForSlot: shop.example.com waits for Challenge shop/work, as cert-manager runs one at a time for a name; fix that one first",
		},
		"the Challenge expired under a pending Order": {
			[]change{challengeEnded(cmacme.Expired, "No such challenge")},
			"Fail StaleChallenge: Challenge web-1-2-3 for shop.example.com is expired (No such challenge), yet its Order still waits for it, " +
				"so nothing retries; delete Order shop/web-1-2",
		},
		"the CA's error comes from the Challenge": {
			[]change{challengeEnded(cmacme.Invalid, "Timeout during connect (likely firewall problem)"), orderFailed("")},
			"Fail IssuanceFailed: the last attempt failed: Timeout during connect (likely firewall problem); open port 80 of the name's " +
				"addresses, IPv6 included, to the whole internet; cert-manager tries again at 2030-06-15 15:30 UTC",
		},
		"a retry is evaluated by its own Challenge": {
			[]change{func(w *world) { w.cert.Status.LastFailureTime = ago(day) }}, unexplained404,
		},
		"an approver denies the request": {
			[]change{requestSays(cmapi.CertificateRequestConditionDenied, cmmeta.ConditionTrue, "No policy approved this request")},
			"Fail IssuanceFailed: the last attempt failed: No policy approved this request; change the request or the approver's policy",
		},
		"a limit outlasts the next try": {
			[]change{orderFailed(limitText + `too many certificates (50) already issued for "example.com", retry after 2030-06-16 01:00:00 UTC`)},
			"Fail RateLimited: the CA refused the order: too many certificates for this registered domain, until 2030-06-16 01:00 UTC; " +
				"cert-manager tries again at 2030-06-15 15:30 UTC, and first after the limit at 2030-06-16 15:30 UTC: " +
				limitText + `too many certificates (50) already issued for "example.com", retry after 2030-06-16 01:00:00 UTC`,
		},
		"the unpause link is not passed on": {
			[]change{orderFailed(limitText + "Your account is " + pausedText + " for a.example.com. Please visit: https://ca.example.net/x?t=SECRET")},
			"Fail RateLimited: the CA refused the order: the account is paused after many failed validations, until the account's " +
				"holder follows the link in cert-manager's own status; cert-manager tries again at 2030-06-15 15:30 UTC: " +
				limitText + "Your account is " + pausedText + " for a.example.com. Please visit: (link removed)",
		},
		"the issuer cannot register": {
			[]change{issuerSays("400 urn:ietf:params:acme:error:invalidContact")},
			`Fail IssuerNotReady: ClusterIssuer "acme" is not Ready: 400 urn:ietf:params:acme:error:invalidContact; set spec.acme.email to a real address`,
		},
		"an issuer with no status is known by the request": {
			[]change{requestSays(cmapi.CertificateRequestConditionReady, cmmeta.ConditionFalse, issuerUnreadyText)},
			`Fail IssuerNotReady: the request waits for ClusterIssuer "acme" to be Ready; read its status and cert-manager's log`,
		},
		"a Challenge that is only just being deleted": {[]change{func(w *world) { w.challenge.DeletionTimestamp = ago(time.Second) }}, ""},
		"nothing starts any Challenge": {
			[]change{func(w *world) { w.challenge.Status = cmacme.ChallengeStatus{} }},
			"Warn WaitingForSlot: cert-manager has not started on shop.example.com, though it has a free slot; " +
				"check that it is running, and read its log",
		},
		"the Order outlasts its valid Challenges": {
			[]change{challengeEnded(cmacme.Valid, "")},
			"Unknown Unexplained: every Challenge is valid, but the Order does not finish; delete the Order to place a new one",
		},
		"the issuer has not arrived": {
			[]change{noOrder, func(w *world) { w.issuer = nil }},
			`Fail IssuerNotFound: ClusterIssuer "acme" does not exist; create it, or correct issuerRef`,
		},
		"a control plane has lost its solver's Gateway": {
			[]change{issued(-30*day, -60*day), func(w *world) { w.role, w.gateway = policy.ControlPlane, nil }},
			`Warn GatewayNotFound: ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, which this cluster does not have ` +
				"(namespace edge has no Gateways); create the Gateway, or correct the solver's parentRefs; " +
				"if another controller serves its challenges, list the issuer in topology.externallySolvedIssuers",
		},
		"a renewal that has only just come due": {[]change{issued(time.Minute, -30*day)}, ""},
		"an expired certificate that is marked Ready": {
			[]change{issued(31*day, day)},
			"Fail Expired: the certificate in Secret shop/web expired at 2030-06-14 12:00 UTC; " +
				"cert-manager has not started to renew it, so check that it is running and read its log",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := ""
			if f := newWorld(tt.changes...).cause(t); f.Found() {
				got = string(f.Verdict) + " " + f.String()
			}
			if got != tt.want {
				t.Errorf("\n got %s\nwant %s", got, tt.want)
			}
		})
	}
}

func TestRulesNameTheCure(t *testing.T) {
	const caError = "Error accepting authorization: 400 urn:ietf:params:acme:error:"
	crashed := corev1.ContainerStatus{
		State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled"}},
	}
	for name, tt := range map[string]struct {
		change       change
		reason, cure string
	}{
		"no cloud identity":      {unpresentedFor("no EC2 IMDS role found, deadline exceeded"), "ChallengeNotPresented", "workload identity"},
		"the DNS provider's 429": {unpresentedFor("Cloudflare API: 429 Too Many Requests"), "ChallengeNotPresented", "limits calls"},
		"the CA's 429 under a pending Order": {
			saying("Error accepting challenge: 429 urn:ietf:params:acme:error:rateLimited"), "RateLimited", "a rate limit",
		},
		"the CA is out of reach after the self-check": {
			saying(`Error accepting challenge: Post "https://ca.example.net": dial tcp 192.0.2.1:443: i/o timeout`),
			"Unexplained", "the self-check has passed",
		},
		"a block by region": {
			challengeEnded(cmacme.Invalid, caError+"connection: During secondary validation: likely firewall problem"),
			"IssuanceFailed", "several countries",
		},
		"CAA cannot be read": {
			challengeEnded(cmacme.Invalid, caError+"dns: DNS problem: SERVFAIL looking up CAA for example.com"),
			"IssuanceFailed", "CAA records",
		},
		"a hostname is no error text": {
			saying(get + `"http://homeoffice.example.com/.well-known/acme-challenge/xEOFx": i/o timeout`), "SelfCheckBlocked", "closes port 80",
		},
		"credentials in a URL": {
			issuerSays(`Get "https://user:hunter2@ca.example.net/dir?token=hunter2": EOF`), "IssuerNotReady", `Get "https://ca.example.net/dir": EOF`,
		},
		"a redirect to a login": {saying(get + `"https://login.example.org/": EOF`), "RedirectedToHTTPS", "sent to login.example.org"},
		"a Pod that is killed":  {pod(corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{crashed}}), "SolverNotRunning", "memory limit"},
		"a key that may not be replaced": {
			requestSays(cmapi.CertificateRequestConditionReady, cmmeta.ConditionFalse, "Existing private key is not up to date for spec"),
			"Unexplained", "rotationPolicy",
		},
		"signed, but not stored": {
			func(w *world) {
				requestSays(cmapi.CertificateRequestConditionReady, cmmeta.ConditionTrue, "")(w)
				w.request.Status.Conditions[0].Reason = cmapi.CertificateRequestReasonIssued
			},
			"Unexplained", "not stored",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := newWorld(tt.change).cause(t); string(got.Reason) != tt.reason || !strings.Contains(got.Message, tt.cure) {
				t.Errorf("got %s, want %s with %q", got, tt.reason, tt.cure)
			}
		})
	}
}

func TestNoKnownErrorIsShadowed(t *testing.T) {
	for _, row := range knownErrors {
		for _, text := range row.texts {
			if cure, _ := lookUp(row.class, strings.ToUpper(text)); cure != row.cure {
				t.Errorf("%q gives %q", text, cure)
			}
		}
	}
}

func TestPublic(t *testing.T) {
	for text, want := range map[string]bool{"192.0.2.10": true, "10.0.0.1": false, "100.64.0.1": false, "fd00::1": false} {
		if got := isPublic(netip.MustParseAddr(text)); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}
