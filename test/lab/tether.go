package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A tether is a way to run a program so that it dies with this process, even
// after a panic or SIGKILL. It is a path to execute, since that is all envtest
// lets us choose; tether.sh and reap.sh are the other half.
type tether struct {
	name string
	path string   // execute this, as the leader of a new process group
	log  *os.File // for the program's output
}

// newTether prepares to run a program from bin/ under a name unique in the lab.
func (l *Lab) newTether(name, program string) (*tether, error) {
	target, err := l.program(program)
	if err != nil {
		return nil, err
	}
	t := &tether{name: name, path: filepath.Join(l.Dir, "run", name)}
	if err := os.Symlink(filepath.Join(l.root, "test/lab/tether.sh"), t.path); err != nil {
		return nil, fmt.Errorf("preparing %s: %w", name, err)
	}
	if err := os.Symlink(target, t.path+".program"); err != nil {
		return nil, fmt.Errorf("preparing %s: %w", name, err)
	}
	if t.log, err = os.Create(filepath.Join(l.Dir, "logs", name+".log")); err != nil {
		return nil, err
	}
	l.onClose(func() error { return errors.Join(os.Remove(t.path), t.kill(), t.log.Close()) })
	return t, nil
}

// kill kills the program, if it is running, and waits until it is gone.
func (t *tether) kill() error {
	record, err := os.Readlink(t.path + ".pid")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	pid, err := strconv.Atoi(record)
	if err != nil {
		return err
	}
	err = Eventually(context.Background(), 30*time.Second, func(context.Context) error {
		if errors.Is(syscall.Kill(-pid, syscall.SIGKILL), syscall.ESRCH) {
			return nil
		}
		return fmt.Errorf("%s is still running", t.name)
	})
	return errors.Join(err, t.release())
}

// release forgets a program that has ended, as its ID may be reused.
func (t *tether) release() error { return os.RemoveAll(t.path + ".pid") }

// explain adds the end of the program's log to an error about it.
func (t *tether) explain(err error) error {
	output, readErr := os.ReadFile(t.log.Name())
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	tail := strings.Join(lines[max(0, len(lines)-15):], "\n\t")
	return errors.Join(fmt.Errorf("%s: %w; its log ends:\n\t%s", t.name, err, tail), readErr)
}
