package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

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
	var times, memories [2][]float64
	for round := range rounds {
		progress("Running check on both files: round %d of %d", round+1, rounds)
		for i, certificates := range sizes {
			took, peak, err := runCheck(ctx, path(certificates), certificates)
			if err != nil {
				return err
			}
			times[i], memories[i] = append(times[i], took.Seconds()), append(memories[i], peak)
		}
	}
	seconds := [2]float64{median(times[0]), median(times[1])}
	peaks := [2]float64{median(memories[0]), median(memories[1])}
	r.add("check time, 100,000 over 10,000 Certificates", seconds[1]/seconds[0], atMost(12), "%.1f and %.1f s", seconds[1], seconds[0])
	r.add("check memory, 100,000 over 10,000 Certificates", peaks[1]/peaks[0], atMost(12), "%.0f and %.0f MiB at peak", peaks[1], peaks[0])
	return nil
}

func runCheck(ctx context.Context, path string, certificates int) (took time.Duration, peakMiB float64, err error) {
	root, err := lab.Root()
	if err != nil {
		return 0, 0, err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(root, "bin", "certfence"), "check", "--role", "member", "-o", "json", "-f", path)
	cmd.Stderr = os.Stderr
	output, err := cmd.StdoutPipe()
	started := time.Now()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return 0, 0, err
	}
	// Keeping the output would raise this process's peak, which the next child inherits.
	results := 0
	for lines := bufio.NewScanner(output); lines.Scan(); {
		results += bytes.Count(lines.Bytes(), []byte(`"topology":`))
	}
	err = cmd.Wait()
	took = time.Since(started)
	if err != nil || results != certificates {
		return 0, 0, errors.Join(fmt.Errorf("%d results, want %d that pass", results, certificates), err)
	}
	return took, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024, nil // Linux counts KiB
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
		kind, err := apiutil.GVKForObject(object, lab.Scheme)
		if err != nil {
			return err
		}
		object.GetObjectKind().SetGroupVersionKind(kind)
		document, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "---\n%s", document); err != nil {
			return err
		}
	}
	return nil
}
