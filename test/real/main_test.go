//go:build real && linux

package real

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
)

var (
	seed        = flag.Uint64("seed", 1, "seed of the generated set-ups")
	cases       = flag.Int("cases", 60, "number of set-ups to generate, besides those of the table")
	only        = flag.String("setups", "", "run only the set-ups whose names match this `regexp`")
	certManager = flag.String("cert-manager", "", "an older `version` of cert-manager to run, such as v1.19.6")
)

// isolated is set in the environment of the process that has its own network.
const isolated = "CERTFENCE_TEST_ISOLATED"

// TestMain runs the test binary again in new user and network namespaces. There
// it can have any address and port without root, and no packet can leave.
func TestMain(m *testing.M) {
	if os.Getenv(isolated) != "" {
		os.Exit(m.Run())
	}
	runtime.LockOSThread() // Pdeathsig follows the thread that started the child.
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), isolated+"=1", "GOPROXY=off")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	err := cmd.Run()
	if err == nil {
		return
	}
	if _, ran := errors.AsType[*exec.ExitError](err); !ran {
		fmt.Fprintln(os.Stderr, "this test needs unprivileged user namespaces, which the system refuses:", err)
	}
	os.Exit(1)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
