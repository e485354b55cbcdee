package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/certfence/certfence/test/lab"
)

// A command is a run of certfence, and how to tell that it did its work.
type command struct {
	args   []string
	status int
	// The marker must occur want times in what it prints.
	marker string
	want   int
}

// A cost has the figures of each run of a command.
type cost struct{ seconds, cpuSeconds, peakMiB []float64 }

func (c command) run(ctx context.Context, program string, into *cost) error {
	cmd := exec.CommandContext(ctx, program, c.args...)
	output, err := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	started := time.Now()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return err
	}
	// Keeping the output would raise this process's peak, which the next child inherits.
	marked, last := 0, ""
	for lines := bufio.NewReaderSize(output, 1<<20); err == nil || errors.Is(err, bufio.ErrBufferFull); {
		var line []byte
		if line, err = lines.ReadSlice('\n'); len(line) > 0 {
			marked, last = marked+bytes.Count(line, []byte(c.marker)), string(line[:min(len(line), 500)])
		}
	}
	err = cmd.Wait()
	took, state := time.Since(started), cmd.ProcessState
	if state.ExitCode() != c.status || marked != c.want {
		return errors.Join(fmt.Errorf("%s printed %q %d times, want %d and status %d; it ended with %q",
			c.args[0], c.marker, marked, c.want, c.status, last), err)
	}
	into.seconds = append(into.seconds, took.Seconds())
	into.cpuSeconds = append(into.cpuSeconds, (state.UserTime() + state.SystemTime()).Seconds())
	into.peakMiB = append(into.peakMiB, float64(state.SysUsage().(*syscall.Rusage).Maxrss)/1024) // Linux counts KiB
	return nil
}

// measure runs bin/certfence once.
func (c command) measure(ctx context.Context) (seconds, cpuSeconds, peakMiB float64, err error) {
	var took cost
	program, err := inBin("certfence")
	if err == nil {
		err = c.run(ctx, program, &took)
	}
	if err != nil {
		return 0, 0, 0, err
	}
	return took.seconds[0], took.cpuSeconds[0], took.peakMiB[0], nil
}

func inBin(name string) (string, error) {
	root, err := lab.Root()
	return filepath.Join(root, "bin", name), err
}
