package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// startTimeout is how long anything may take to come up, on a busy machine.
const startTimeout = 2 * time.Minute

// A Process is a program that the lab runs. It can be stopped and started again.
type Process struct {
	tether    *tether
	args, env []string
	ready     Check

	mu  sync.Mutex
	run *processRun // the latest
}

type processRun struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error // set before done is closed
}

// A command says how to run a program from bin/.
type command struct {
	name, program string
	args          []string
	env           []string // the program inherits nothing but PATH
	ready         Check    // passes once it has started
}

func (l *Lab) newProcess(c command) (*Process, error) {
	t, err := l.newTether(c.name, c.program)
	if err != nil {
		return nil, err
	}
	env := append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.Dir}, c.env...)
	return &Process{tether: t, args: c.args, env: env, ready: c.ready}, nil
}

func (l *Lab) startProcess(ctx context.Context, c command) (*Process, error) {
	p, err := l.newProcess(c)
	if err != nil {
		return nil, err
	}
	return p, p.Start(ctx)
}

// StartProgram runs a program from bin/ under a name that is unique in the lab,
// and waits until the check passes. It inherits nothing but PATH and env.
func (l *Lab) StartProgram(ctx context.Context, name, program string, args, env []string, ready Check) (*Process, error) {
	return l.startProcess(ctx, command{name: name, program: program, args: args, env: env, ready: ready})
}

// Start starts a stopped process and waits until it is ready.
func (p *Process) Start(ctx context.Context) error {
	run, err := p.launch()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-run.done:
			cancel(fmt.Errorf("ended early (%s)", run.cmd.ProcessState))
		case <-ctx.Done():
		}
	}()
	if err := Eventually(ctx, startTimeout, p.ready); err != nil {
		return p.tether.explain(err)
	}
	return nil
}

func (p *Process) launch() (*processRun, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.run.running() {
		return nil, fmt.Errorf("%s is already running", p.tether.name)
	}
	cmd := exec.Command(p.tether.path, p.args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = p.env, p.tether.log, p.tether.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	run := &processRun{cmd: cmd, done: make(chan struct{})}
	go func() {
		run.err = errors.Join(cmd.Wait(), p.tether.release())
		close(run.done)
	}()
	p.run = run
	return run, nil
}

// Stop sends SIGTERM and waits. It fails unless the process exits with status 0.
func (p *Process) Stop(ctx context.Context) error {
	run, err := p.end(ctx, syscall.SIGTERM)
	if err == nil && run.err != nil {
		return p.tether.explain(run.err)
	}
	return err
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill(ctx context.Context) error {
	_, err := p.end(ctx, syscall.SIGKILL)
	return err
}

func (p *Process) end(ctx context.Context, signal os.Signal) (*processRun, error) {
	run := p.latest()
	if !run.running() {
		return nil, p.tether.explain(errors.New("not running"))
	}
	if err := run.cmd.Process.Signal(signal); err != nil {
		return nil, p.tether.explain(err)
	}
	select {
	case <-run.done:
		return run, nil
	case <-ctx.Done():
		return nil, p.tether.explain(ctx.Err())
	}
}

// Running reports whether the process has been started and has not ended.
func (p *Process) Running() bool { return p.latest().running() }

// PID returns the ID of the latest run, or 0 if there has been none.
func (p *Process) PID() int {
	if run := p.latest(); run != nil {
		return run.cmd.Process.Pid
	}
	return 0
}

// Log returns all that the process has printed, over all its runs.
func (p *Process) Log() (string, error) {
	output, err := os.ReadFile(p.tether.log.Name())
	return string(output), err
}

func (p *Process) latest() *processRun {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.run
}

func (r *processRun) running() bool {
	if r == nil {
		return false
	}
	select {
	case <-r.done:
		return false
	default:
		return true
	}
}
