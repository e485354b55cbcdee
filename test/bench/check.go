package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/lab"
)

// measureCheck runs the command on YAML files with a Gateway for each Certificate.
// It alternates between the sizes, since a machine's speed drifts over minutes.
func measureCheck(ctx context.Context, l *lab.Lab, r *report) error {
	sizes := []int{10000, 100000}
	path := func(certificates int) string { return filepath.Join(l.Dir, fmt.Sprint(certificates, ".yaml")) }
	for _, certificates := range sizes {
		progress("Writing %d Certificates", certificates)
		if err := newWorld(l).writeFile(path(certificates), certificates); err != nil {
			return err
		}
	}
	program, err := inBin("certfence")
	if err != nil {
		return err
	}
	var costs [2]cost
	for round := range rounds {
		progress("Running check on both files: round %d of %d", round+1, rounds)
		for i, certificates := range sizes {
			if err := checkOn(path(certificates), certificates).run(ctx, program, &costs[i]); err != nil {
				return err
			}
		}
	}
	seconds := [2]float64{median(costs[0].seconds), median(costs[1].seconds)}
	peaks := [2]float64{median(costs[0].peakMiB), median(costs[1].peakMiB)}
	r.add("check time, 100,000 over 10,000 Certificates", seconds[1]/seconds[0], atMost(12), "%.1f and %.1f s", seconds[1], seconds[0])
	r.add("check memory, 100,000 over 10,000 Certificates", peaks[1]/peaks[0], atMost(12), "%.0f and %.0f MiB at peak", peaks[1], peaks[0])
	return nil
}

// measureCheckBesideRelease runs this check and the released one on 40,000 YAML documents.
func measureCheckBesideRelease(ctx context.Context, l *lab.Lab, r *report) error {
	const certificates = 20000
	path := filepath.Join(l.Dir, "repository.yaml")
	if err := newWorld(l).writeFile(path, certificates); err != nil {
		return err
	}
	released, current, err := besideRelease(ctx, l, rounds, checkOn(path, certificates))
	if err != nil {
		return err
	}
	current.compare(r, "check on 40,000 YAML documents", released, 0.7, 1)
	return nil
}

func checkOn(path string, certificates int) command {
	return command{args: []string{"check", "--role", "member", "-o", "json", "-f", path}, marker: `"reason": "Attachable"`, want: 2 * certificates}
}

func (w world) writeFile(path string, certificates int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	err = writeYAML(out, w.good, w.solver)
	for i := 0; i < certificates && err == nil; i++ {
		gateway := w.tenantGateway(i)
		err = writeYAML(out, gateway, w.tenantCertificate(i, gateway))
	}
	return errors.Join(err, out.Flush(), file.Close())
}

func writeYAML(out *bufio.Writer, objects ...client.Object) error {
	for _, object := range objects {
		document, err := yaml.Marshal(withKind(object))
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "---\n%s", document); err != nil {
			return err
		}
	}
	return nil
}

func withKind(object client.Object) client.Object {
	object.GetObjectKind().SetGroupVersionKind(cluster.KeyOf(object).Kind.GroupVersionKind())
	return object
}
