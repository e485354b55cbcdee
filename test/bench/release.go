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

	"github.com/certfence/certfence/test/lab"
)

// release is the commit that the program is compared with.
const release = "13040c0"

// A command is a run of certfence, and how to tell that it did its work.
type command struct {
	args   []string
	status int
	// The output must have want lines with the marker.
	marker string
	want   int
}

// A cost has the figures of each run of a command.
type cost struct{ seconds, cpuSeconds, peakMiB []float64 }

func (c command) run(ctx context.Context, program string, into *cost) error {
	cmd := exec.CommandContext(ctx, program, c.args...)
	cmd.Stderr = os.Stderr
	output, err := cmd.StdoutPipe()
	started := time.Now()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return err
	}
	// Keeping the output would raise this process's peak, which the next child inherits.
	marked := 0
	for lines := bufio.NewScanner(output); lines.Scan(); {
		marked += bytes.Count(lines.Bytes(), []byte(c.marker))
	}
	err = cmd.Wait()
	took, state := time.Since(started), cmd.ProcessState
	if state.ExitCode() != c.status || marked != c.want {
		return errors.Join(fmt.Errorf("%s gave %s %d times, want %d and status %d", program, c.marker, marked, c.want, c.status), err)
	}
	into.seconds = append(into.seconds, took.Seconds())
	into.cpuSeconds = append(into.cpuSeconds, (state.UserTime() + state.SystemTime()).Seconds())
	into.peakMiB = append(into.peakMiB, float64(state.SysUsage().(*syscall.Rusage).Maxrss)/1024) // Linux counts KiB
	return nil
}

// besideRelease has the released program and the current one take turns at a command.
func besideRelease(ctx context.Context, l *lab.Lab, turns int, c command) (released, current cost, err error) {
	old, err := buildRelease(ctx, l)
	if err != nil {
		return released, current, err
	}
	program, err := inBin("certfence")
	for turn := 1; turn <= turns && err == nil; turn++ {
		progress("Running %s beside release %s: round %d of %d", c.args[0], release, turn, turns)
		err = errors.Join(c.run(ctx, old, &released), c.run(ctx, program, &current))
	}
	return released, current, err
}

func (c cost) compare(r *report, work string, released cost, timeLimit, memoryLimit float64) {
	now, then := median(c.seconds), median(released.seconds)
	r.add(work+": time, over the release's", now/then, atMost(timeLimit),
		"%.1f and %.1f s; of CPU, %.1f and %.1f s", now, then, median(c.cpuSeconds), median(released.cpuSeconds))
	now, then = median(c.peakMiB), median(released.peakMiB)
	r.add(work+": memory, over the release's", now/then, atMost(memoryLimit), "%.0f and %.0f MiB at peak", now, then)
}

func inBin(name string) (string, error) {
	root, err := lab.Root()
	return filepath.Join(root, "bin", name), err
}

// buildRelease builds the release from the repository's history, once.
func buildRelease(ctx context.Context, l *lab.Lab) (program string, err error) {
	program, err = inBin("certfence-" + release)
	if _, missing := os.Stat(program); err != nil || missing == nil {
		return program, err
	}
	progress("Building release %s", release)
	root, archive := filepath.Dir(filepath.Dir(program)), filepath.Join(l.Dir, "release.tar")
	for _, step := range [][]string{
		{"git", "-C", root, "archive", "--prefix=release/", "-o", archive, release},
		{"tar", "-C", l.Dir, "-xf", archive},
		{"go", "-C", filepath.Join(l.Dir, "release"), "build", "-buildvcs=false", "-o", program, "./cmd/certfence"},
	} {
		if output, err := exec.CommandContext(ctx, step[0], step[1:]...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("building release %s, which needs a full clone: %w: %s", release, err, output)
		}
	}
	return program, nil
}
