package history

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"
)

var now = time.Date(2030, time.June, 15, 12, 0, 0, 0, time.UTC)

const (
	selfCheck = "Waiting for HTTP-01 challenge propagation: "
	notFound  = selfCheck + "wrong status code '404', expected '200'"
	get       = selfCheck + "failed to perform self check GET request 'http://shop.example.com/x': Get "
	limitText = "Failed to create Order: 429 urn:ietf:params:acme:error:rateLimited: "
)

func ago(d time.Duration) *metav1.Time { return new(metav1.NewTime(now.Add(-d))) }

func object(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "shop", Name: name, CreationTimestamp: *ago(2 * time.Hour)}
}

func addresses(texts ...string) (parsed []netip.Addr) {
	for _, text := range texts {
		parsed = append(parsed, netip.MustParseAddr(text))
	}
	return parsed
}

// stuckAt404 is a first issuance whose HTTP-01 self-check has failed for two hours.
func stuckAt404() Issuance {
	challenge := &cmacme.Challenge{
		ObjectMeta: object("web-1-2-3"),
		Spec:       cmacme.ChallengeSpec{DNSName: "shop.example.com", Type: cmacme.ACMEChallengeTypeHTTP01, Key: "key"},
		Status:     cmacme.ChallengeStatus{State: cmacme.Pending, Processing: true, Presented: true, Reason: notFound},
	}
	cert := &cmapi.Certificate{ObjectMeta: object("web")}
	cert.Spec.IssuerRef = cmmeta.IssuerReference{Kind: cmapi.ClusterIssuerKind, Name: "acme"}
	cert.Status.Conditions = []cmapi.CertificateCondition{{Type: cmapi.CertificateConditionIssuing, Status: cmmeta.ConditionTrue}}
	return Issuance{
		Now: now, Certificate: cert, Issuer: &cmapi.ClusterIssuer{}, RequestsKnown: true,
		Request:    &cmapi.CertificateRequest{ObjectMeta: object("web-1")},
		Order:      &cmacme.Order{ObjectMeta: object("web-1-2"), Status: cmacme.OrderStatus{State: cmacme.Pending}},
		Challenges: []*cmacme.Challenge{challenge},
		Open:       &Challenge{Challenge: challenge, DNS: DNS{Answered: true, Addresses: addresses("192.0.2.10")}},
	}
}

type change = func(*Issuance)

func saying(reason string) change { return func(i *Issuance) { i.Open.Status.Reason = reason } }

func unpresentedFor(reason string) change {
	return func(i *Issuance) { i.Open.Status.Presented, i.Open.Status.Reason = false, reason }
}

func byDNS01(txt ...string) change {
	return func(i *Issuance) {
		i.Open.Spec.Type = cmacme.ACMEChallengeTypeDNS01
		i.Open.Status.Reason = `Waiting for DNS-01 challenge propagation: DNS record for "shop.example.com" not yet propagated`
		i.Open.DNS = DNS{Answered: true, TXT: txt, Zone: "shop.example.com", NameServers: []string{"ns.example.net"}}
	}
}

func challengeEnded(state cmacme.State, reason string) change {
	return func(i *Issuance) { i.Open.Status, i.Open = cmacme.ChallengeStatus{State: state, Reason: reason}, nil }
}

// orderFailed is the third failure, half an hour ago.
func orderFailed(reason string) change {
	return func(i *Issuance) {
		i.Order.Status, i.Open = cmacme.OrderStatus{State: cmacme.Errored, Reason: reason}, nil
		i.Certificate.Status.Conditions[0].Status = cmmeta.ConditionFalse
		i.Certificate.Status.LastFailureTime, i.Certificate.Status.FailedIssuanceAttempts = ago(30*time.Minute), new(3)
	}
}

func requestSays(kind cmapi.CertificateRequestConditionType, status cmmeta.ConditionStatus, message string) change {
	return func(i *Issuance) {
		i.Order, i.Challenges, i.Open = nil, nil, nil
		i.Request.Status.Conditions = []cmapi.CertificateRequestCondition{{Type: kind, Status: status, Message: message}}
	}
}

func issuerSays(message string) change {
	return func(i *Issuance) {
		i.Issuer.GetStatus().Conditions = []cmapi.IssuerCondition{{Type: cmapi.IssuerConditionReady, Status: cmmeta.ConditionFalse, Message: message}}
	}
}

func pod(status corev1.PodStatus) change {
	return func(i *Issuance) {
		i.Open.Pods = append(i.Open.Pods, &corev1.Pod{ObjectMeta: object("solver"), Status: status})
	}
}

func route(accepted ...metav1.ConditionStatus) change {
	return func(i *Issuance) {
		r := &gwapi.HTTPRoute{ObjectMeta: object("solver")}
		for _, status := range accepted {
			r.Status.Parents = append(r.Status.Parents, gwapi.RouteParentStatus{
				ParentRef:  gwapi.ParentReference{Name: "public"},
				Conditions: []metav1.Condition{{Type: "Accepted", Status: status, Reason: "NotAllowedByListeners"}},
			})
		}
		i.Open.Routes = []*gwapi.HTTPRoute{r}
	}
}

func servedAt(entrance Entrance) change {
	entrance.Description = "Gateway edge/public"
	return func(i *Issuance) { i.Open.Entrances = []Entrance{entrance} }
}

func addresslessIngress(i *Issuance) {
	i.Open.Ingresses = []*networkingv1.Ingress{{ObjectMeta: object("solver"), Spec: networkingv1.IngressSpec{IngressClassName: new("ngnix")}}}
}

func behind(orphaned bool) change {
	return func(i *Issuance) {
		i.Open.Rival = &Challenge{Challenge: i.Open.DeepCopy(), Orphaned: orphaned}
		i.Open.Rival.Name, i.Open.Rival.Status.Reason, i.Open.Status = "old", "", cmacme.ChallengeStatus{}
	}
}

func issued(renewedAgo, expiredAgo time.Duration) change {
	return func(i *Issuance) {
		*i = Issuance{Now: now, Certificate: i.Certificate}
		i.Certificate.Status = cmapi.CertificateStatus{
			Conditions:  []cmapi.CertificateCondition{{Type: cmapi.CertificateConditionReady, Status: cmmeta.ConditionTrue}},
			RenewalTime: ago(renewedAgo), NotAfter: ago(expiredAgo),
		}
	}
}

func TestRead(t *testing.T) {
	const unexplained404 = "Unknown Unexplained: no check fails for shop.example.com; " +
		"the request, or a redirect of it, reaches a server that does not have the solver's route"
	const day = 24 * time.Hour
	for name, tt := range map[string]struct {
		changes []change
		want    string
	}{
		"a 404 with no cause in sight": {nil, unexplained404},
		"a new Challenge gets its time": {
			[]change{unpresentedFor("boom"), func(i *Issuance) { i.Open.CreationTimestamp = *ago(time.Minute) }}, "",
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
			[]change{servedAt(Entrance{Addresses: addresses("192.0.2.77")})},
			"Warn SolverAddressDiffers: the challenge is served by Gateway edge/public at 192.0.2.77, but shop.example.com resolves to " +
				"192.0.2.10; have the solver use the Gateway or ingress class that the name points at",
		},
		"the name is an alias of the solver's load balancer": {
			[]change{servedAt(Entrance{Hostnames: []string{"lb.example.net"}}), func(i *Issuance) { i.Open.DNS.Aliases = []string{"lb.example.net"} }},
			unexplained404,
		},
		"behind NAT, a timeout is no proof of another address": {
			[]change{servedAt(Entrance{Addresses: addresses("10.0.0.7")}), saying(get + `"http://shop.example.com/x": dial tcp 192.0.2.10:80: i/o timeout`)},
			"Warn SelfCheckBlocked: shop.example.com resolves to 192.0.2.10 in public DNS, yet cert-manager cannot connect to it; check that " +
				"the cluster can reach its own public address (hairpin NAT), and that no firewall or NetworkPolicy closes port 80",
		},
		"cluster DNS gives another address": {
			[]change{addresslessIngress, saying(get + `"http://shop.example.com/x": dial tcp 10.1.2.3:80: connect: connection refused`)},
			"Warn SelfCheckBlocked: shop.example.com resolves to 192.0.2.10 in public DNS, yet cert-manager cannot connect to it; " +
				"cluster DNS gives it 10.1.2.3 instead (split horizon); correct that, or set --acme-http01-solver-nameservers",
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
				"cert-manager cannot reach the zone's name servers; open port 53, or set --dns01-recursive-nameservers-only",
		},
		"a failed lookup says nothing of the record": {
			[]change{byDNS01(), func(i *Issuance) { i.Open.DNS = DNS{} }},
			"Unknown Unexplained: no check fails for shop.example.com; its Challenge does not finish, so read cert-manager's log",
		},
		"an orphan holds the name": {
			[]change{behind(true)},
			"Fail StaleChallenge: shop.example.com waits for Challenge shop/old, which belongs to no current Order; delete that Challenge",
		},
		"a Challenge that cannot be deleted holds the name": {
			[]change{behind(false), func(i *Issuance) { i.Open.Rival.DeletionTimestamp = ago(time.Hour) }},
			"Fail StaleChallenge: shop.example.com waits for Challenge shop/old, which cannot finish being deleted; " +
				"remove its finalizer, and any record or solver that it left behind",
		},
		"a live Challenge holds the name": {
			[]change{behind(false)},
			"Warn WaitingForSlot: shop.example.com waits for Challenge shop/old, as cert-manager runs one at a time for a name; fix that one first",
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
		"a retry is judged by its own Challenge": {
			[]change{func(i *Issuance) { i.Certificate.Status.LastFailureTime = ago(day) }}, unexplained404,
		},
		"an approver denies the request": {
			[]change{requestSays(cmapi.CertificateRequestConditionDenied, cmmeta.ConditionTrue, "No policy approved this request")},
			"Fail IssuanceFailed: the last attempt failed: No policy approved this request; change the request or the approver's policy",
		},
		"a limit outlasts the next try": {
			[]change{orderFailed(limitText + `too many certificates (50) already issued for "example.com", retry after 2030-06-16 01:00:00 UTC`)},
			"Fail RateLimited: the order has met the limit on certificates for one registered domain, which the CA lifts at 2030-06-16 01:00 UTC; " +
				"cert-manager tries again at 2030-06-15 15:30 UTC, and first after the limit at 2030-06-16 15:30 UTC: " +
				limitText + `too many certificates (50) already issued for "example.com", retry after 2030-06-16 01:00:00 UTC`,
		},
		"the unpause link is not passed on": {
			[]change{orderFailed(limitText + "Your account is " + pausedText + " for a.example.com. Please visit: https://ca.example.net/x?t=SECRET")},
			"Fail RateLimited: the order has met a pause of the account after many failed validations, which lasts until the account's " +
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
		"nothing approves the request": {
			[]change{func(i *Issuance) { i.Order, i.Challenges, i.Open = nil, nil, nil }},
			"Unknown Unexplained: no check fails; nothing has approved CertificateRequest web-1; check cert-manager's approver, or approver-policy",
		},
		"the issuer's group is obsolete": {
			[]change{func(i *Issuance) {
				i.Order, i.Challenges, i.Open, i.Certificate.Spec.IssuerRef.Group = nil, nil, nil, "certmanager.k8s.io"
			}},
			"Unknown Unexplained: no check fails; no issuer of the API group certmanager.k8s.io has taken up CertificateRequest web-1; " +
				"correct the issuer's group, or check that its controller runs and that its requests are approved",
		},
		"a Challenge that is only just being deleted": {[]change{func(i *Issuance) { i.Open.DeletionTimestamp = ago(time.Second) }}, ""},
		"nothing starts any Challenge": {
			[]change{func(i *Issuance) { i.Open.Status, i.Open.NoneRunning = cmacme.ChallengeStatus{}, true }},
			"Warn WaitingForSlot: cert-manager has not started on shop.example.com, though no Challenge holds a slot; " +
				"check that it is running, and read its log",
		},
		"the Order outlasts its valid Challenges": {
			[]change{challengeEnded(cmacme.Valid, "")},
			"Unknown Unexplained: no check fails; every Challenge is valid, but the Order does not finish; delete the Order to place a new one",
		},
		"a renewal that has only just come due": {[]change{issued(time.Minute, -30*day)}, ""},
		"an expired certificate that is marked Ready": {
			[]change{issued(31*day, day)},
			"Warn RenewalOverdue: the certificate was due for renewal at 2030-05-15 12:00 UTC, and expired at 2030-06-14 12:00 UTC; " +
				"cert-manager has not started to renew it, so check that it is running and read its log",
		},
	} {
		t.Run(name, func(t *testing.T) {
			i := stuckAt404()
			for _, apply := range tt.changes {
				apply(&i)
			}
			got := ""
			if f := Read(i); f.Reason != "" {
				got = string(f.Verdict) + " " + f.String()
			}
			if got != tt.want {
				t.Errorf("\n got %s\nwant %s", got, tt.want)
			}
		})
	}
}

func TestReadNamesTheCure(t *testing.T) {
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
		"a redirect to a login": {saying(get + `"https://login.example.org/": EOF`), "RedirectedToHTTPS", "sent to login.example.org"},
		"a Pod that is killed":  {pod(corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{crashed}}), "SolverNotRunning", "memory limit"},
		"a key that may not be replaced": {
			requestSays(cmapi.CertificateRequestConditionReady, cmmeta.ConditionFalse, "Existing private key is not up to date for spec"),
			"Unexplained", "rotationPolicy",
		},
		"signed, but not stored": {
			func(i *Issuance) { *i = Issuance{Now: now, Certificate: i.Certificate, Unstored: true} }, "Unexplained", "not stored",
		},
	} {
		t.Run(name, func(t *testing.T) {
			i := stuckAt404()
			tt.change(&i)
			if got := Read(i); string(got.Reason) != tt.reason || !strings.Contains(got.Message, tt.cure) {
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
		if got := Public(netip.MustParseAddr(text)); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}
