package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Root returns the top directory of the repository that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "test/lab/tether.sh")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the lab must be run from within the certfence repository")
}

// Run runs a program from bin/, such as certfence, helm or kubectl, in the
// repository's top directory and returns its standard output. If it fails, the
// error holds its standard error and wraps an [exec.ExitError].
func (l *Lab) Run(ctx context.Context, program string, args ...string) (string, error) {
	path, err := l.program(program)
	if err != nil {
		return "", err
	}
	return l.output(exec.CommandContext(ctx, path, args...))
}

func (l *Lab) program(name string) (string, error) {
	path := filepath.Join(l.root, "bin", name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%w; `make build lab-tools` provides it", err)
	}
	return path, nil
}

// moduleFile returns the path of a file or directory in one of our
// dependencies, so that manifests always match the API types we compile with.
func (l *Lab) moduleFile(ctx context.Context, module, name string) (string, error) {
	dir, err := l.output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module))
	if err != nil {
		return "", err
	}
	return filepath.Join(strings.TrimSpace(dir), name), nil
}

func (l *Lab) output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = l.root, &stderr
	cmd.Env = append(os.Environ(), "KUBECACHEDIR="+filepath.Join(l.Dir, "kubecache"))
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), err
}
