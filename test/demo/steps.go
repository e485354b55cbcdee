package main

import (
	"bytes"
	"context"
	_ "embed" // for the tenant
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

// The tenant "blog" arrives before certfence does, and the tenant "shop" after.
const (
	blogHost    = "blog.example.com"
	shopHost    = "shop.example.com"
	movedHost   = "moved.example.com" // points elsewhere
	missingHost = "typo.example.com"  // points nowhere
)

//go:embed tenant.yaml
var shopManifests string

// stepTimeout is how long any one thing may take to happen.
const stepTimeout = 2 * time.Minute

type demo struct {
	lab *lab.Lab
	*lab.Fleet

	issuer *cmapi.ClusterIssuer
	shop   *gatewayv1.Gateway
	// shopCertificates sees each of the shop's Certificates on the control plane as it was first stored.
	shopCertificates watch.Interface
}

type step struct {
	title string
	run   func(context.Context) error
}

func (d *demo) steps(replay bool) []step {
	start := step{"Start a Karmada control plane and a member, each with cert-manager", d.startFleet}
	install := step{"Install certfence on both", d.installCertfence}
	if !replay {
		return []step{start, install}
	}
	return []step{
		start,
		{"Without certfence, the member works on a certificate that it can never get", d.replayIncident},
		install,
		{"A new tenant arrives. The member's Certificates are rejected, and an Event says why", d.rejectOnMember},
		{"The control plane checks each name's DNS before it asks the CA", d.checkOnControlPlane},
		{"The good name is issued and reaches the member. The other two are held", d.deliverSecret},
		{"status shows the whole fleet", d.status},
		{"scan tells the causes apart", d.scan},
		{"explain follows one name, and writes a message for its tenant", d.explain},
		{"The tenant corrects that name, and its hold is released", d.correctName},
	}
}

func (d *demo) zoneFile() string { return filepath.Join(d.lab.Dir, "lab.zone") }

func (d *demo) startFleet(ctx context.Context) (err error) {
	if d.Fleet, err = d.lab.StartFleet(ctx, lab.FleetOptions{}); err != nil {
		return err
	}
	member := &clusterv1alpha1.Cluster{ObjectMeta: lab.Meta("", d.Member.Name)}
	if err := d.ControlPlane.Has(member)(ctx); err != nil {
		return err
	}
	say(d.ControlPlane.Name, "Cluster %s has joined: Kubernetes %s, %s mode", member.Name, member.Status.KubernetesVersion, member.Spec.SyncMode)

	// The fault: the issuer goes to every member, and its solver's Gateway to none.
	public := lab.Gateway("edge", "public", lab.HTTPListener())
	d.issuer = d.lab.CA.ClusterIssuer("acme", lab.GatewaySolver(public.Namespace, public.Name))
	if err := d.ControlPlane.CreateAll(ctx, lab.Namespace(public.Namespace), public, d.issuer); err != nil {
		return err
	}
	if err := d.Propagate(ctx, d.issuer); err != nil {
		return err
	}
	copied := d.issuer.DeepCopy()
	if err := await(ctx, d.ControlPlane.IssuerReady(d.issuer), d.Member.IssuerReady(copied), d.Member.Lacks(public)); err != nil {
		return err
	}
	parent := copied.Spec.ACME.Solvers[0].HTTP01.GatewayHTTPRoute.ParentRefs[0]
	say(d.Member.Name, "ClusterIssuer %s has arrived. It solves through Gateway %s/%s, which only the control plane has",
		copied.Name, *parent.Namespace, parent.Name)
	return nil
}

func (d *demo) replayIncident(ctx context.Context) error {
	if err := d.addBlog(ctx); err != nil {
		return err
	}
	certificate := lab.CertificateFor("blog", blogHost)
	if err := await(ctx, d.Member.ChallengeStuck("blog", blogHost, lab.StuckAt404), d.Member.Has(certificate)); err != nil {
		return err
	}
	challenge, err := d.Member.Challenge(ctx, "blog", blogHost)
	if err != nil {
		return err
	}
	say(d.Member.Name, "cert-manager has made a Certificate of its own for it, %s", client.ObjectKeyFromObject(certificate))
	say(d.Member.Name, "Challenge for %s is %s: %s", challenge.Spec.DNSName, challenge.Status.State, challenge.Status.Reason)
	return nil
}

func (d *demo) installCertfence(ctx context.Context) error {
	installs := []struct {
		cluster *lab.Cluster
		options lab.CertfenceOptions
	}{
		{d.ControlPlane, lab.CertfenceOptions{Role: lab.ControlPlane, Policy: "{version: 1, preflight: {mode: enforce}}"}},
		{d.Member, lab.CertfenceOptions{Role: lab.Member, Policy: "{version: 1, topology: {mode: enforce}}"}},
	}
	group, groupCtx := errgroup.WithContext(ctx)
	for _, install := range installs {
		group.Go(func() error {
			_, err := install.cluster.StartCertfence(groupCtx, install.options)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, install := range installs {
		policy := lab.PolicyConfigMap(lab.PolicyName, "")
		if err := install.cluster.Has(policy)(ctx); err != nil {
			return err
		}
		say(install.cluster.Name, "running, with the policy %s", policy.Data["policy.yaml"])
	}
	return nil
}

func (d *demo) rejectOnMember(ctx context.Context) (err error) {
	if d.shopCertificates, err = d.ControlPlane.Watch(ctx, &cmapi.CertificateList{}, client.InNamespace("shop")); err != nil {
		return err
	}
	if err := d.ControlPlane.ApplyYAML(ctx, shopManifests); err != nil {
		return err
	}
	d.shop = lab.Gateway("shop", "web")
	if err := d.awaitArrival(ctx, d.shop); err != nil {
		return err
	}
	const reason = "GatewayNotFound"
	if err := await(ctx, d.Member.HasEvent(d.shop, reason)); err != nil {
		return err
	}
	event, err := d.Member.Event(ctx, d.shop, reason)
	if err != nil {
		return err
	}
	say(d.Member.Name, "%s Event on that Gateway: %s", event.Type, event.Note)
	return d.expectNoMemberCertificates(ctx)
}

func (d *demo) checkOnControlPlane(ctx context.Context) error {
	certificates, err := firstStored(ctx, d.shopCertificates, len(d.shop.Spec.Listeners))
	if err != nil {
		return err
	}
	for _, want := range []struct{ hostname, verdict string }{{shopHost, "Pass"}, {movedHost, "Fail"}, {missingHost, "Fail"}} {
		annotations := certificates[lab.NameFor(want.hostname)].Annotations
		verdict, reason := annotations["certfence.io/preflight"], annotations["certfence.io/preflight-reason"]
		if verdict != want.verdict {
			return fmt.Errorf("the Certificate for %s was created with verdict %q (%s), want %s", want.hostname, verdict, reason, want.verdict)
		}
		say(d.ControlPlane.Name, "Certificate for %s was created with %s (%s)", want.hostname, verdict, reason)
	}
	return nil
}

func (d *demo) deliverSecret(ctx context.Context) error {
	issued, delivered := lab.SecretFor("shop", shopHost), lab.SecretFor("shop", shopHost)
	err := await(ctx, d.ControlPlane.CertificateReady(lab.CertificateFor("shop", shopHost)), d.ControlPlane.Has(issued), d.Member.Has(delivered))
	if err != nil {
		return err
	}
	chain, err := certutil.ParseCertsPEM(issued.Data[corev1.TLSCertKey])
	if err != nil {
		return err
	}
	say(d.ControlPlane.Name, "Certificate for %s is Ready, signed by %q", chain[0].DNSNames[0], chain[0].Issuer.CommonName)
	if !bytes.Equal(issued.Data[corev1.TLSCertKey], delivered.Data[corev1.TLSCertKey]) {
		return errors.New("the member's Secret holds another certificate")
	}
	if delivered.Annotations[workv1alpha2.WorkNameAnnotation] == "" {
		return errors.New("the member's Secret did not come from Karmada")
	}
	say(d.Member.Name, "Secret %s holds that certificate, delivered by Karmada", client.ObjectKeyFromObject(delivered))
	if err := d.expectNoMemberCertificates(ctx); err != nil {
		return err
	}
	return d.expectOrders(shopHost)
}

func (d *demo) correctName(ctx context.Context) error {
	corrected := strings.Replace(firstZone, lab.ElsewhereAddress, lab.EdgeAddress, 1)
	if err := os.WriteFile(d.zoneFile(), []byte(corrected), 0o600); err != nil {
		return err
	}
	start := time.Now()
	say("tenant", "points %s at %s. certfence looks again within 30 s", movedHost, lab.EdgeAddress)
	certificate, secret := lab.CertificateFor("shop", movedHost), lab.SecretFor("shop", movedHost)
	err := await(ctx, d.ControlPlane.HasAnnotation(certificate, "certfence.io/preflight", "Pass"),
		d.ControlPlane.CertificateReady(certificate), d.Member.Has(secret))
	if err != nil {
		return err
	}
	say(d.ControlPlane.Name, "Certificate for %s is Ready, %s after the change", movedHost, time.Since(start).Round(time.Second))
	say(d.Member.Name, "Secret %s has arrived", client.ObjectKeyFromObject(secret))
	return d.expectOrders(shopHost, movedHost)
}

// expectOrders checks that, of the shop's names, the CA has been asked for these alone.
func (d *demo) expectOrders(ordered ...string) error {
	var counts []string
	for _, hostname := range []string{shopHost, movedHost, missingHost} {
		orders := d.lab.CA.Orders(hostname)
		if (orders > 0) != slices.Contains(ordered, hostname) {
			return fmt.Errorf("the CA saw %d orders for %s", orders, hostname)
		}
		counts = append(counts, fmt.Sprintf("%s %d", hostname, orders))
	}
	say("CA", "orders so far: %s", strings.Join(counts, ", "))
	return nil
}
