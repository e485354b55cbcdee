// Package lab runs Kubernetes, Karmada, cert-manager, an ACME CA and certfence
// as plain processes on loopback, for the tests and the demo.
//
// A [Lab] owns everything started through it, and nothing outlives the process
// that started the Lab. The contexts given to its methods bound only the call.
// CONTRIBUTING.md says which parts are real and which are stand-ins.
package lab

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/certfence/certfence/test/dnstest"
)

// A Lab is a set of clusters that share one DNS, one edge and one CA. Several
// can run at once. Its methods are safe for concurrent use.
type Lab struct {
	// Dir is a temporary directory that goes when the lab does.
	Dir string
	// DNS is the public DNS, empty at first. See [Lab.Point].
	DNS *dnstest.Server
	// CA signs what the edge proves. Pebble starts with the first cert-manager.
	CA *CA

	root     string // of the repository
	edge     *edge
	natDNS   string // address of the resolver for cert-manager and Pebble
	reaper   *exec.Cmd
	lifeline io.Closer // the reaper's standard input

	mu       sync.Mutex
	cleanups []func() error
}

// silenceClients keeps our own clients' complaints about servers that were
// killed on purpose out of the output of tests and the demo.
var silenceClients = sync.OnceFunc(func() {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
})

// Start returns a lab with no clusters yet. The caller must close it.
func Start() (_ *Lab, err error) {
	silenceClients()

	l := &Lab{}
	if l.root, err = Root(); err != nil {
		return nil, err
	}
	if l.Dir, err = os.MkdirTemp("", "certfence-lab-"); err != nil {
		return nil, err
	}
	if err := l.startReaper(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(l.Dir))
	}
	if err := l.startServices(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Lab) startReaper() (err error) {
	l.reaper = exec.Command(filepath.Join(l.root, "test/lab/reap.sh"), l.Dir)
	l.reaper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of Ctrl-C's reach
	if l.lifeline, err = l.reaper.StdinPipe(); err != nil {
		return err
	}
	return l.reaper.Start()
}

// startServices starts the parts that run inside this process.
func (l *Lab) startServices() (err error) {
	for _, dir := range []string{"run", "logs"} {
		if err := os.Mkdir(filepath.Join(l.Dir, dir), 0o700); err != nil {
			return err
		}
	}
	if l.DNS, err = dnstest.Start(""); err != nil {
		return err
	}
	l.onClose(func() error { l.DNS.Close(); return nil })
	if l.natDNS, err = l.startNATResolver(); err != nil {
		return err
	}
	if l.edge, err = l.startEdge(); err != nil {
		return err
	}
	l.CA, err = l.newCA()
	return err
}

// Close kills every process of the lab, waits for them, and removes its files.
// It must be called once.
func (l *Lab) Close() error {
	l.mu.Lock()
	cleanups := l.cleanups
	l.cleanups = nil
	l.mu.Unlock()

	var errs []error
	for _, cleanup := range slices.Backward(cleanups) {
		errs = append(errs, cleanup())
	}
	return errors.Join(append(errs, l.lifeline.Close(), l.reaper.Wait())...)
}

// SaveLogs copies the log of every process to a directory that outlasts the
// lab, and returns its path.
func (l *Lab) SaveLogs() (string, error) {
	dir, err := os.MkdirTemp("", "certfence-logs-")
	if err != nil {
		return "", err
	}
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(l.Dir, "logs"))); err != nil {
		return "", fmt.Errorf("saving the lab's logs: %w", err)
	}
	return dir, nil
}

func (l *Lab) onClose(cleanup func() error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cleanups = append(l.cleanups, cleanup)
}

// writeFile writes a file under the lab's directory and returns its path.
func (l *Lab) writeFile(name string, content []byte) (string, error) {
	path := filepath.Join(l.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, content, 0o600)
}
