package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/test/lab"
)

const (
	dumpedMembers      = 30
	dumpedCertificates = 2000
)

// measureScanBesideRelease runs this scan and the released one on the dumps of a healthy fleet, in both of kubectl's formats.
func measureScanBesideRelease(ctx context.Context, l *lab.Lab, r *report) error {
	const turns = 3
	if err := l.DNS.Add("*.test. A " + lab.EdgeAddress); err != nil {
		return err
	}
	for _, format := range []listFormat{jsonList, yamlList} {
		progress("Writing %d dumps as %s", dumpedMembers, format.name)
		flags, err := newWorld(l).writeFleet(l.Dir, format)
		if err != nil {
			return err
		}
		released, current, err := besideRelease(ctx, l, turns, command{
			args:   append([]string{"scan", "-o", "json", "--resolver", l.DNS.Addr(), "--edge-address", lab.EdgeAddress}, flags...),
			marker: `"ready": true`, want: dumpedMembers * dumpedCertificates,
		})
		if err != nil {
			return err
		}
		current.compare(r, "scan on 30 members of 2,000 Certificates, as "+format.name, released, 0.8, 0.4)
	}
	return nil
}

// writeFleet writes a dump for each member and the control plane, and gives the flags that name them.
func (w world) writeFleet(dir string, format listFormat) (flags []string, err error) {
	write := func(name string, objects iter.Seq[client.Object]) {
		path := filepath.Join(dir, name+"."+strings.ToLower(format.name))
		flags, err = append(flags, "-f", path), errors.Join(err, format.write(path, objects))
	}
	var registrations []client.Object
	for i := range dumpedMembers {
		registrations = append(registrations, &clusterv1alpha1.Cluster{ObjectMeta: lab.Meta("", fmt.Sprint("member-", i))})
	}
	write("control-plane", slices.Values(registrations))
	for i, member := range registrations {
		write(member.GetName(), w.memberObjects(i*dumpedCertificates))
	}
	return flags, err
}

// memberObjects has a Gateway and an issued Certificate for each tenant, from the first on.
func (w world) memberObjects(first int) iter.Seq[client.Object] {
	notAfter := metav1.NewTime(time.Now().AddDate(0, 2, 0))
	issued := cmapi.CertificateStatus{
		Conditions: []cmapi.CertificateCondition{{
			Type: cmapi.CertificateConditionReady, Status: cmmeta.ConditionTrue,
			Reason: "Ready", Message: "Certificate is up to date and has not expired",
		}},
		NotAfter: &notAfter, RenewalTime: new(metav1.NewTime(notAfter.AddDate(0, -1, 0))), Revision: new(1),
	}
	return func(yield func(client.Object) bool) {
		more := yield(w.good) && yield(w.solver)
		for i := first; i < first+dumpedCertificates && more; i++ {
			gateway := w.tenantGateway(i)
			certificate := w.tenantCertificate(i, gateway)
			certificate.Status = issued
			more = yield(gateway) && yield(certificate)
		}
	}
}

// A listFormat writes a List item by item, which keeps this process small.
type listFormat struct {
	name, head, between, tail string
	item                      func(client.Object) ([]byte, error)
}

var (
	jsonList = listFormat{
		name: "JSON", head: "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n", between: ",\n", tail: "\n    ],\n    \"kind\": \"List\"\n}\n",
		item: func(object client.Object) ([]byte, error) {
			return json.MarshalIndent(object, strings.Repeat(" ", 8), strings.Repeat(" ", 4))
		},
	}
	yamlList = listFormat{
		name: "YAML", head: "apiVersion: v1\nitems:\n", between: "\n", tail: "\nkind: List\n",
		item: func(object client.Object) ([]byte, error) {
			text, err := yaml.Marshal([]client.Object{object})
			return bytes.TrimSpace(text), err
		},
	}
)

func (f listFormat) write(path string, objects iter.Seq[client.Object]) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out, before := bufio.NewWriter(file), f.head
	for object := range objects {
		text, err := f.item(withKind(object))
		if err != nil {
			return errors.Join(err, file.Close())
		}
		_, _ = fmt.Fprintf(out, "%s%s", before, text) // Flush returns the error
		before = f.between
	}
	_, _ = out.WriteString(f.tail)
	return errors.Join(out.Flush(), file.Close())
}
