// Package app assembles certfence's commands, for main and for tests.
package app

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/certfence/certfence/cmd/internal/check"
	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/dump"
	"github.com/certfence/certfence/cmd/internal/explain"
	"github.com/certfence/certfence/cmd/internal/fix"
	"github.com/certfence/certfence/cmd/internal/list"
	"github.com/certfence/certfence/cmd/internal/scan"
	"github.com/certfence/certfence/cmd/internal/serve"
	"github.com/certfence/certfence/cmd/internal/status"
)

// The exit statuses.
const (
	statusOK       = 0
	statusFaults   = 1
	statusUnusable = 2
)

// Run runs a command line, whose first word is the program's name, and returns the exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	program, args := filepath.Base(args[0]), args[1:]
	// kubectl completes a plugin's arguments by running a program of this name.
	if strings.HasPrefix(program, "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	root := newRoot(program)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return statusOK
	case errors.Is(err, cli.ErrFaults):
		return statusFaults
	default:
		root.PrintErrln("certfence:", cli.Clean(strings.Join(strings.Fields(err.Error()), " ")))
		return statusUnusable
	}
}

func newRoot(program string) *cobra.Command {
	root := &cobra.Command{
		Use:           "certfence",
		Short:         "Stop cert-manager from working on certificates that cannot issue, and find out why they cannot",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if strings.HasPrefix(program, "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl certfence"}
	}
	root.AddCommand(
		check.Command(), scan.Command(), list.Command(), dump.Command(), explain.Command(),
		fix.Command(), status.Command(), serve.Command(), cli.VersionCommand(),
	)
	return root
}
