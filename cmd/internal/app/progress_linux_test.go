package app_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/certfence/certfence/cmd/internal/app"
)

func TestATerminalShowsSecretsBeingRead(t *testing.T) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	must(t, err)
	defer func() { _ = screen.Close() }()
	must(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	must(t, unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)

	flags := standInCluster(t, servedSecrets(60), func(http.ResponseWriter, *http.Request) bool { return false })
	app.Run(t.Context(), append([]string{"certfence", "scan"}, flags...), nil, io.Discard, terminal)
	must(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // it ends with an error once the terminal is closed
	mentions(t, string(shown), "Done with 0 of 1 cluster; read ", "Done with 1 of 1 cluster; read 60 Secrets")
	if !strings.HasSuffix(string(shown), "\r\x1b[K") {
		t.Errorf("the line was not erased: %q", shown)
	}
}
