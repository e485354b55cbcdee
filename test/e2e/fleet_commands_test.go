//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

// TestFleetCommands rebuilds the incident at its full size, with certfence
// installed nowhere, and then finds its causes and clears it up.
func TestFleetCommands(t *testing.T) {
	// The control plane's extra slots only shorten the set-up.
	f := startFleet(t, lab.FleetOptions{ControlPlane: lab.CertManagerOptions{ChallengeSlots: 100}, Member: lab.CertManagerOptions{OwnSecrets: true}})
	issuer := f.rebuildIncident(t)
	kubeconfig, err := f.Kubeconfig()
	must(t, err)
	start := time.Now()

	t.Run("scan gives both true causes on one screen", func(t *testing.T) {
		want := []string{
			"Fail StuckChallenge GatewayNotFound platform: 96 on member1, 60 slots",
			"Fail StuckChallenge PointsElsewhere tenant: 6 on control-plane, 6 slots",
			"Fail StuckChallenge NoSuchName tenant: 2 on control-plane, 2 slots",
			"Warn DuplicateName IssuedTwice platform: 96 on member1, 0 slots",
		}
		for name, source := range map[string][]string{
			"through the proxy": {"--kubeconfig", f.ControlPlane.Kubeconfig},
			"by contexts":       {"--kubeconfig", kubeconfig, "--context", f.ControlPlane.Name, "--context", f.Member.Name},
			"from dumps":        {"-f", dump(t, f.ControlPlane, "clusters,works,resourcebindings,propagationpolicies,clusterpropagationpolicies"), "-f", dump(t, f.Member)},
		} {
			if diff := cmp.Diff(want, f.scan(t, 1, source...).causes()); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}
		}

		began := time.Now()
		screen := f.certfence(t, 1, "scan", "--resolver", f.lab.DNS.Addr())
		t.Logf("in %s:\n%s", time.Since(began), screen)
		if lines := strings.Count(screen, "\n"); lines > 30 {
			t.Errorf("the report has %d lines", lines)
		}
		mentions(t, screen, "61/67", "shim 67", lab.EdgeAddress)
	})

	t.Run("explain marks the first broken link", func(t *testing.T) {
		for hostname, want := range map[string]string{
			"moved3.example.com": "✗ DNS moved3.example.com  ← first broken link",
			"shop1.example.com":  "✗ Parent edge/public or shops/web1  ← first broken link",
			"new.example.com":    "✗ DNS new.example.com  ← first broken link",
		} {
			tree := f.certfence(t, 1, "explain", hostname, "--resolver", f.lab.DNS.Addr())
			t.Log("\n" + tree)
			mentions(t, tree, want)
		}
	})

	t.Run("nothing is written without --apply", func(t *testing.T) {
		mentions(t, f.certfence(t, 0, "fix"), "67 deletions with 96 Challenges")
		for _, c := range []*lab.Cluster{f.ControlPlane, f.Member} {
			if written := writes(t, c, lab.WriteFilter{User: lab.Admin, Since: start}); len(written) > 0 {
				t.Errorf("%s was written to: %+v", c.Name, written)
			}
		}
	})

	t.Run("a dump repeats the report, without a key", f.dumpAndReplay)
	t.Run("the shipped role and CronJob scan the fleet", f.scanOnASchedule)

	t.Run("fix clears the member and keeps every Secret", func(t *testing.T) {
		adopted := f.addAdoptedSecret(t, issuer)
		f.addBystanders(t, issuer)
		before := servingSecrets(t, f.Member)

		began := time.Now()
		done := f.certfence(t, 0, "fix", "--apply", "--rate", "20")
		t.Logf("in %s:\n%s", time.Since(began), done)
		mentions(t, done, "IssuesLocally", "SecretNotPropagated", "✓ GatewayNotFound")
		consistently(t, 6*time.Second, func(ctx context.Context) error { // past cert-manager's first retry
			var certs cmapi.CertificateList
			var challenges cmacme.ChallengeList
			must(t, f.Member.List(ctx, &certs))
			must(t, f.Member.List(ctx, &challenges, client.InNamespace(incidentNamespace)))
			var left []string
			for _, cert := range certs.Items {
				left = append(left, cert.Name)
			}
			if !slices.Equal(left, []string{"local-example-com", "unsent-example-com"}) || len(challenges.Items) > 0 {
				return fmt.Errorf("the member has %d Challenges, and the Certificates %v", len(challenges.Items), left)
			}
			return nil
		})
		if diff := cmp.Diff(before, servingSecrets(t, f.Member)); diff != "" || len(before) != 63 {
			t.Errorf("of %d serving Secrets (-before +after):\n%s", len(before), diff)
		}
		must(t, f.Member.Has(adopted)(t.Context()))
		if owners := adopted.OwnerReferences; len(owners) != 1 || owners[0].Kind != "Namespace" {
			t.Errorf("the garbage collector has not been to the adopted Secret, whose owners are %v", owners)
		}

		repeated := time.Now()
		mentions(t, f.certfence(t, 0, "fix", "--apply"), "no change to make")
		if written := writes(t, f.ControlPlane, lab.WriteFilter{User: lab.Admin, Since: repeated}); len(written) > 0 {
			t.Errorf("a second run wrote %+v", written)
		}
	})

	t.Run("scan names a stale copy, a loop, an expired CA and a missing approval", f.testServedFaults)

	t.Run("a member that is down is unknown", func(t *testing.T) {
		must(t, f.Member.KillAPIServer())
		report := f.scan(t, 1, "--kubeconfig", f.ControlPlane.Kubeconfig, "-n", incidentNamespace, "--request-timeout", "5s")
		if len(report.Clusters) != 2 || report.Clusters[1].Unknown == "" || len(report.Causes) != 2 {
			t.Errorf("got %+v, with the causes %v", report.Clusters, report.causes())
		}
	})
}

const incidentNamespace = "shops"

// rebuildIncident makes 67 certificates for 96 names. Six of them, with eight names, cannot issue.
func (f *fleet) rebuildIncident(t *testing.T) *cmapi.ClusterIssuer {
	t.Helper()
	issuer := f.shareIssuer(t)
	shops, moved, typos := lab.Hostnames("shop%d.example.com", 61), lab.Hostnames("moved%d.example.com", 4), lab.Hostnames("typo%d.example.com", 2)
	create(t, f.ControlPlane, lab.Namespace(incidentNamespace))
	must(t, f.Propagate(t.Context(), lab.Gateway(incidentNamespace, "")))

	var gateways []client.Object
	for i, names := range slices.Collect(slices.Chunk(slices.Concat(shops, moved, typos), 4)) {
		gateway := lab.TenantGateway(incidentNamespace, fmt.Sprint("web", i+1), issuer, names...)
		gateway.Annotations[cmapi.PrivateKeyAlgorithmAnnotationKey] = string(cmapi.ECDSAKeyAlgorithm) // RSA keys are slow to make
		for _, name := range names {
			served := []string{name}
			if slices.Contains(shops[:27], name) || slices.Contains(moved[:2], name) {
				www := lab.HTTPSListener("www." + name)
				www.TLS = lab.HTTPSListener(name).TLS
				served, gateway.Spec.Listeners = append(served, "www."+name), append(gateway.Spec.Listeners, www)
			}
			if slices.Contains(shops, name) {
				must(t, f.lab.Point(lab.EdgeAddress, served...))
			} else if slices.Contains(moved, name) {
				must(t, f.lab.Point(lab.ElsewhereAddress, served...))
			}
		}
		gateways = append(gateways, gateway)
	}
	create(t, f.ControlPlane, gateways...)

	// As in the incident, the Gateways reach the member before their Secrets do.
	within(t, 5*patience, countChallenges(f.Member, incidentNamespace, 96, 60))
	must(t, f.Propagate(t.Context(), &corev1.Secret{ObjectMeta: lab.Meta(incidentNamespace, "")}))
	within(t, 5*patience, countChallenges(f.ControlPlane, incidentNamespace, 8, 8))
	for _, name := range shops {
		eventually(t, f.delivered(f.Member, incidentNamespace, name))
	}
	return issuer
}

// countChallenges checks the Challenges of a namespace or, with "", of the cluster.
func countChallenges(c *lab.Cluster, namespace string, total, processing int) lab.Check {
	return func(ctx context.Context) error {
		var challenges cmacme.ChallengeList
		if err := c.List(ctx, &challenges, client.InNamespace(namespace)); err != nil {
			return err
		}
		found := len(challenges.Items)
		if busy := len(slices.DeleteFunc(challenges.Items, func(c cmacme.Challenge) bool { return !c.Status.Processing })); found != total || busy != processing {
			return fmt.Errorf("%s has %d Challenges, of which %d hold slots", c.Name, found, busy)
		}
		return nil
	}
}

// addAdoptedSecret sends a Secret ahead of its ListenerSet, so that the member's
// Certificate is Ready at once and owns it. The ListenerSet inherits its issuer.
func (f *fleet) addAdoptedSecret(t *testing.T, issuer *cmapi.ClusterIssuer) *corev1.Secret {
	t.Helper()
	const namespace, hostname = "early", "early.example.com"
	must(t, f.lab.Point(lab.EdgeAddress, hostname))
	gateway := lab.TenantGateway(namespace, "web", issuer)
	gateway.Spec.Listeners = []gatewayv1.Listener{lab.HTTPSListener("unused.example.com")}
	gateway.Annotations[cmapi.CertificateIgnoreTLSListeners] = string(gateway.Spec.Listeners[0].Name)
	set := &gatewayv1.ListenerSet{ObjectMeta: lab.Meta(namespace, "extra"), Spec: gatewayv1.ListenerSetSpec{
		ParentRef: gatewayv1.ParentGatewayReference{Name: "web"},
		Listeners: []gatewayv1.ListenerEntry{gatewayv1.ListenerEntry(lab.HTTPSListener(hostname))},
	}}
	secret := lab.SecretFor(namespace, hostname)
	create(t, f.ControlPlane, lab.Namespace(namespace), gateway, set)
	must(t, f.Propagate(t.Context(), secret))
	eventually(t, f.delivered(f.Member, namespace, hostname))
	must(t, f.Propagate(t.Context(), gateway, set))
	eventually(t, func(ctx context.Context) error {
		if err := f.Member.Has(secret)(ctx); err != nil || len(secret.OwnerReferences) == 0 {
			return fmt.Errorf("the member's Certificate does not own the Secret: %w", err)
		}
		return nil
	})
	return secret
}

// addBystanders adds a Gateway that issues on the member, and one whose Secret nothing propagates.
func (f *fleet) addBystanders(t *testing.T, issuer *cmapi.ClusterIssuer) {
	t.Helper()
	const namespace = "others"
	selfSigned := lab.SelfSignedIssuer("local")
	local, unsent := lab.TenantGateway(namespace, "local", selfSigned, "local.example.com"), lab.TenantGateway(namespace, "unsent", issuer, "unsent.example.com")
	create(t, f.Member, selfSigned)
	create(t, f.ControlPlane, lab.Namespace(namespace), local, unsent)
	must(t, f.Propagate(t.Context(), local, unsent))
	eventually(t,
		issuanceOver(f.Member, lab.CertificateFor(namespace, "local.example.com")),
		f.Member.Has(lab.CertificateFor(namespace, "unsent.example.com")),
		f.ControlPlane.Has(lab.CertificateFor(namespace, "unsent.example.com")),
	)
	t.Cleanup(func() {
		var overrides policyv1alpha1.OverridePolicyList
		must(t, f.ControlPlane.List(context.WithoutCancel(t.Context()), &overrides, client.InNamespace(namespace)))
		if len(overrides.Items) > 0 {
			t.Errorf("the bystanders got %d overrides", len(overrides.Items))
		}
	})
}

// servingSecrets gives the UID and the data of each TLS Secret. One that Karmada had to put back has a new UID.
func servingSecrets(t *testing.T, c *lab.Cluster, options ...client.ListOption) map[string]map[string][]byte {
	t.Helper()
	var secrets corev1.SecretList
	must(t, c.List(t.Context(), &secrets, append(options, client.MatchingFields{"type": string(corev1.SecretTypeTLS)})...))
	found := map[string]map[string][]byte{}
	for _, secret := range secrets.Items {
		found[secret.Name+" "+string(secret.UID)] = secret.Data
	}
	return found
}
