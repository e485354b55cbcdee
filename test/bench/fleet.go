package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/lab"
)

const (
	certificatesEach = 2000
	// anyMember stands for a member's name in the one text that all members' files are made from.
	anyMember = "member-xxx"
)

// A fleet is a JSON file for each of its clusters, as kubectl would write it.
type fleet struct {
	name    string
	members int
	// objects returns those of the control plane, and those of anyMember.
	objects func(w world, members []string) (hub, member []client.Object)
	// stuck is how many Certificates are.
	stuck    int
	limitMiB target
	// jsonMiB is the peak of scan -o json, once that has run.
	jsonMiB float64
}

var (
	healthy = &fleet{name: "healthy", members: 200, objects: healthyObjects, limitMiB: atMost(1024)}
	stuck   = &fleet{name: "stuck", members: 20, objects: stuckObjects, stuck: 20 * certificatesEach}
)

// An output is a way to report on a fleet.
type output func(f *fleet) (name string, c command)

func scanAsJSON(f *fleet) (string, command) {
	return "scan -o json", f.scan("json", `"certificates": 2000`, f.members+min(f.stuck, 1))
}

func scanAsYAML(f *fleet) (string, command) {
	return "scan -o yaml", f.scan("yaml", "certificates: 2000", f.members+min(f.stuck, 1))
}

func scanAsHTML(f *fleet) (string, command) { return "scan -o html", f.scan("html", "</html>", 1) }

func scanAsText(f *fleet) (string, command) {
	if f.stuck > 0 {
		return "scan", f.scan("text", "GatewayNotFound: ", 1)
	}
	return "scan", f.scan("text", "No faults", 1)
}

func fixPlan(f *fleet) (string, command) {
	return "fix -o json", command{args: []string{"fix", "-o", "json"}, marker: `"challenges": 1`, want: f.stuck}
}

func (f *fleet) scan(format, marker string, want int) command {
	return command{args: []string{"scan", "-o", format}, status: min(f.stuck, 1), marker: marker, want: want}
}

func (f *fleet) measure(outputs ...output) func(context.Context, *lab.Lab, *report) error {
	return func(ctx context.Context, l *lab.Lab, r *report) error {
		progress("Writing %d %s members of %d Certificates", f.members, f.name, certificatesEach)
		files, err := f.write(l)
		if err := errors.Join(err, l.DNS.Add("*.test. A "+lab.EdgeAddress)); err != nil {
			return err
		}
		for _, output := range outputs {
			name, c := output(f)
			progress("Running %s", name)
			if c.args = append(c.args, files...); c.args[0] == "scan" {
				c.args = append(c.args, "--resolver", l.DNS.Addr(), "--edge-address", lab.EdgeAddress)
			}
			seconds, cpuSeconds, peakMiB, err := c.measure(ctx)
			if err != nil {
				return err
			}
			what := fmt.Sprintf("%s on %d %s members", name, f.members, f.name)
			r.add(what+", in MiB", peakMiB, f.limitMiB, "%.0f s; %.0f s of CPU", seconds, cpuSeconds)
			if name == "scan -o json" {
				f.jsonMiB = peakMiB
			} else if f.jsonMiB > 0 {
				r.add("  over JSON's", peakMiB/f.jsonMiB, atMost(1.5), "")
			}
		}
		return nil
	}
}

// write returns the flags that name the files.
func (f *fleet) write(l *lab.Lab) (flags []string, err error) {
	members := lab.Hostnames("member-%03d", f.members)
	hub, member := f.objects(newWorld(l), members)
	for _, name := range members {
		hub = append(hub, &clusterv1alpha1.Cluster{ObjectMeta: lab.Meta("", name)})
	}
	write := func(name string, text []byte) {
		path := filepath.Join(l.Dir, name+".json")
		flags, err = append(flags, "-f", path), errors.Join(err, os.WriteFile(path, text, 0o600))
	}
	write("control-plane", listOf(hub))
	template := listOf(member)
	for _, name := range members {
		write(name, bytes.ReplaceAll(template, []byte(anyMember), []byte(name)))
	}
	return flags, err
}

func listOf(objects []client.Object) []byte {
	for _, object := range objects {
		asStored(object)
	}
	items, _ := json.Marshal(objects) // API types always encode
	return fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "List", "items": %s}`, items)
}

// healthyObjects has each member issue for names of its own. A wildcard in the Secret covers that name on any member.
func healthyObjects(w world, _ []string) (hub, member []client.Object) {
	member = []client.Object{w.good, w.solver}
	for i := range certificatesEach {
		zone := fmt.Sprintf(".tenant%d.test", i)
		gateway := asStored(lab.TenantGateway(tenantNamespace(i), fmt.Sprint("tenant-", i), w.good, anyMember+zone))
		cert := lab.ShimCertificate(gateway, w.good, anyMember+zone)
		markIssued(cert)
		member = append(member, gateway, cert, secretOf(cert, "*"+zone))
	}
	return nil, member
}

// stuckObjects are the incident: the control plane issues and propagates, and each member's shim tries again.
func stuckObjects(w world, members []string) (hub, member []client.Object) {
	everything := &policyv1alpha1.ClusterPropagationPolicy{ObjectMeta: lab.Meta("", "everything")}
	everything.Spec.ResourceSelectors = []policyv1alpha1.ResourceSelector{
		{APIVersion: "v1", Kind: "Secret"}, {APIVersion: "gateway.networking.k8s.io/v1", Kind: "Gateway"},
	}
	var targets []workv1alpha2.TargetCluster
	for _, name := range members {
		targets = append(targets, workv1alpha2.TargetCluster{Name: name})
	}
	hub, member = []client.Object{w.good, w.solver, everything}, []client.Object{w.good}
	propagate := func(object client.Object) {
		key := cluster.KeyOf(object)
		hub = append(hub, object, &workv1alpha2.ResourceBinding{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: key.Namespace, Name: key.Name + "-" + string(key.Kind),
				Annotations: map[string]string{policyv1alpha1.ClusterPropagationPolicyAnnotation: everything.Name},
			},
			Spec: workv1alpha2.ResourceBindingSpec{
				Resource: workv1alpha2.ObjectReference{Kind: string(key.Kind), Name: key.Name}, Clusters: targets,
			},
		})
		copied := object.DeepCopyObject().(client.Object)
		copied.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{
			workv1alpha2.WorkNameAnnotation: key.Name, workv1alpha2.WorkNamespaceAnnotation: "karmada-es-" + anyMember,
		}))
		member = append(member, copied)
	}
	for i := range certificatesEach {
		gateway := asStored(w.tenantGateway(i))
		issued, duplicate := w.tenantCertificate(i, gateway), asStored(w.tenantCertificate(i, gateway))
		markIssued(issued)
		propagate(gateway)
		propagate(secretOf(issued, tenantHostname(i)))
		request := asStored(lab.RequestOf(duplicate))
		order := asStored(lab.OrderOf(duplicate, request))
		challenge := lab.ChallengesOf(context.Background(), order, w.good.Spec.ACME.Solvers)[0]
		order.Status.State = cmacme.Pending
		challenge.Status = cmacme.ChallengeStatus{State: cmacme.Pending, Processing: i < 60, Reason: lab.StuckAt404}
		hub, member = append(hub, issued), append(member, duplicate, request, order, challenge)
	}
	return hub, member
}
