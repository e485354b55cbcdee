//go:build integration

package integration

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"golang.org/x/tools/txtar"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/test/lab"
)

// A testCase is one of the files in test/cases.
type testCase struct {
	// dir holds a file for each section.
	dir        string
	policyText string
	policy     *policy.Policy
	objects    []client.Object
	// store has the same objects, which gain their UIDs and defaults when staged.
	store cluster.Store
}

func readCase(t *testing.T, path string) *testCase {
	t.Helper()
	archive, err := txtar.ParseFile(path)
	must(t, err)
	c := &testCase{dir: t.TempDir()}
	sections := map[string][]byte{}
	for _, file := range archive.Files {
		sections[file.Name] = file.Data
		must(t, os.WriteFile(filepath.Join(c.dir, file.Name), file.Data, 0o600))
	}
	c.policyText = string(sections["policy.yaml"])
	document, err := policy.Parse(c.policyText)
	must(t, err)
	c.policy, c.objects = policy.Merge(document), decodeObjects(t, sections["cluster.yaml"])
	c.store.Add(c.objects...)
	return c
}

func decodeObjects(t *testing.T, manifests []byte) (objects []client.Object) {
	t.Helper()
	decoder := serializer.NewCodecFactory(lab.Scheme).UniversalDeserializer()
	documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(manifests)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		object, _, err := decoder.Decode(document, nil, nil)
		must(t, err)
		objects = append(objects, object.(client.Object))
	}
}

// check runs the command as for a member, whose only check is topology.
func (c *testCase) check(t *testing.T) []engine.Result {
	t.Helper()
	output, runErr := sharedLab.Run(t.Context(), "certfence", "check", "--role", string(lab.Member), "-o", "json",
		"-f", filepath.Join(c.dir, "cluster.yaml"), "--policy", filepath.Join(c.dir, "policy.yaml"))
	var report struct{ Results []engine.Result }
	// A Fail is an exit status too, so only the lack of a report is an error.
	if err := json.Unmarshal([]byte(output), &report); err != nil || len(report.Results) == 0 {
		t.Fatalf("check gave no results in %q: %v", output, errors.Join(runErr, err))
	}
	return report.Results
}

// stage creates the case's objects for the length of the test, except its Certificates.
func (s *site) stage(t *testing.T, c *testCase) {
	t.Helper()
	for _, object := range c.objects {
		if namespace := object.GetNamespace(); namespace != "" {
			must(t, s.Ensure(t.Context(), lab.Namespace(namespace)))
		}
		switch object := object.(type) {
		case *cmapi.Certificate:
		case *corev1.Namespace:
			s.labelNamespace(t, object)
		default:
			s.create(t, object)
			s.deleteAfterwards(t, object)
		}
	}
}

// labelNamespace takes the labels off afterwards, since a bare cluster cannot delete a namespace.
func (s *site) labelNamespace(t *testing.T, wanted *corev1.Namespace) {
	t.Helper()
	namespace := lab.Namespace(wanted.Name)
	must(t, s.Ensure(t.Context(), namespace))
	must(t, s.Edit(t.Context(), namespace, func() { namespace.Labels = wanted.Labels }))
	afterwards(t, func(ctx context.Context) error { return s.Edit(ctx, namespace, func() { namespace.Labels = nil }) })
}

// certificate returns one that check evaluated, as its maker would submit it to the staged cluster.
func (c *testCase) certificate(t *testing.T, namespace, name string) *cmapi.Certificate {
	t.Helper()
	view := c.store.View()
	for _, subject := range engine.Subjects(&c.store) {
		certificate := subject.Certificate.DeepCopy()
		if certificate.Namespace != namespace || certificate.Name != name {
			continue
		}
		if len(certificate.ManagedFields) == 0 && certmanager.ShimOf(certificate, view) == policy.GatewayShim {
			certificate.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: lab.ShimManager}}
		}
		if owner := certmanager.ControllerOf(certificate, view); owner != nil {
			certmanager.ControllerRef(certificate).UID = owner.GetUID()
		}
		return certificate
	}
	t.Fatalf("check evaluated %s/%s, which the case neither has nor asks the shim for", namespace, name)
	return nil
}
