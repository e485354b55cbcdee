//go:build browser

package browser

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/certfence/certfence/test/dnstest"
	"github.com/certfence/certfence/test/lab"
)

var (
	today  = time.Now().UTC()
	public = lab.Gateway("edge", "public", lab.HTTPListener())
	acme   = &cmapi.ClusterIssuer{
		ObjectMeta: lab.Meta("", "acme"),
		Spec: cmapi.IssuerSpec{IssuerConfig: cmapi.IssuerConfig{ACME: &cmacme.ACMEIssuer{
			Server:  "https://acme-v02.api.letsencrypt.org/directory",
			Solvers: []cmacme.ACMEChallengeSolver{lab.GatewaySolver(public.Namespace, public.Name)},
		}}},
	}
	selfSigned = lab.SelfSignedIssuer("self-signed")
)

// A fleet is the dumps and the DNS that scan reads.
type fleet struct {
	clusters []cluster
	zone     string
}

type cluster struct {
	name    string
	objects []client.Object
}

// troubledFleet has six causes. Two of them have the same reason.
func troubledFleet() fleet {
	const moved = "moved.example.com"
	many := []string{"a.example.com", "b.example.com", "c.example.com", "d.example.com", "gone.example.com"}
	return fleet{
		clusters: []cluster{
			{"north", []client.Object{
				public, ready(lab.Certificate("docs", acme, "docs.example.com"), 70),
				ready(lab.Certificate("apps", selfSigned, "*.apps.example.com"), 40),
				ready(lab.Certificate("books", acme, "xn--bcher-kva.example.com"), 45),
			}},
			{"central", []client.Object{
				public, lab.Certificate("shop", acme, moved), lab.Certificate("many", acme, many[0], many[1:]...),
				lab.Certificate("typo", acme, "typo.example.com"), lab.Certificate("wild", acme, "*.wild.example.com"),
			}},
			{"east", []client.Object{lab.Certificate("blog", acme, "blog.example.com")}},
			{"second", []client.Object{public, lab.Certificate("shop", acme, moved)}},
			{"south", []client.Object{ready(lab.Certificate("old", selfSigned, "old.example.com"), -3)}},
			{"west", []client.Object{
				public, ready(lab.Certificate("www", acme, "www.example.com"), 80),
				ready(lab.Certificate("left", acme, "left1.example.com"), 50),
				ready(lab.Certificate("left", acme, "left2.example.com"), 9),
				ready(lab.Certificate("left", acme, "left3.example.com"), 33),
			}},
		},
		zone: records(lab.EdgeAddress, "docs", "xn--bcher-kva", "blog", "www", "b", "c", "d") +
			records(lab.ElsewhereAddress, "moved", "a", "left1", "left2", "left3"),
	}
}

// largeFleet has 22,000 Certificates on ten clusters. 20,000 of them have a finding with a message for the tenant.
func largeFleet() (f fleet) {
	for i := range 10 {
		c := cluster{name: fmt.Sprint("member", i)}
		for j := range 2200 {
			issuer := acme // whose Gateway is missing
			if j >= 2000 {
				issuer = selfSigned
			}
			certificate := lab.Certificate(fmt.Sprint("tenant", j), issuer, fmt.Sprintf("shop%d.%s.example.com", j, c.name))
			c.objects = append(c.objects, ready(certificate, 1+j%89))
		}
		f.clusters = append(f.clusters, c)
	}
	f.zone = records(lab.EdgeAddress, "*")
	return f
}

func records(address string, labels ...string) string {
	var zone strings.Builder
	for _, label := range labels {
		fmt.Fprintf(&zone, "%s.example.com. A %s\n", label, address)
	}
	return zone.String()
}

func ready(certificate *cmapi.Certificate, daysLeft int) *cmapi.Certificate {
	certificate.Status = cmapi.CertificateStatus{
		NotAfter:   &metav1.Time{Time: today.AddDate(0, 0, daysLeft)},
		Conditions: []cmapi.CertificateCondition{{Type: cmapi.CertificateConditionReady, Status: cmmeta.ConditionTrue}},
	}
	return certificate
}

// scan runs the built command on the fleet, and returns the path of the page.
func (f fleet) scan(tb testing.TB) string {
	tb.Helper()
	dns, err := dnstest.Start(f.zone)
	must(tb, err)
	defer dns.Close()

	dir := tb.TempDir()
	args := []string{"--resolver", dns.Addr(), "--edge-address", lab.EdgeAddress}
	for i, c := range f.clusters {
		path := filepath.Join(dir, fmt.Sprint(i, ".json"))
		must(tb, os.WriteFile(path, dump(tb, append(c.objects, acme, selfSigned)), 0o600))
		args = append(args, "-f", c.name+"="+path)
	}
	return writePage(tb, args...)
}

// writePage runs the built scan, and returns the path of its page.
func writePage(tb testing.TB, flags ...string) string {
	tb.Helper()
	root, err := lab.Root()
	must(tb, err)
	args := append([]string{"scan", "-o", "html"}, flags...)
	page, err := exec.CommandContext(tb.Context(), filepath.Join(root, "bin", "certfence"), args...).Output()
	if exit, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(tb, err)
	} else if exit.ExitCode() != 1 {
		tb.Fatalf("%v: %s", err, exit.Stderr)
	}
	path := filepath.Join(tb.TempDir(), "fleet.html")
	must(tb, os.WriteFile(path, page, 0o600))
	return path
}

func dump(tb testing.TB, objects []client.Object) []byte {
	tb.Helper()
	var text bytes.Buffer
	for _, object := range objects {
		kind, err := apiutil.GVKForObject(object, lab.Scheme)
		must(tb, err)
		typed := object.DeepCopyObject()
		typed.GetObjectKind().SetGroupVersionKind(kind)
		must(tb, json.NewEncoder(&text).Encode(typed))
	}
	return text.Bytes()
}
