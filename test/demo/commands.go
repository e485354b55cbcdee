package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/certfence/certfence/test/lab"
)

const margin = "   "

func (d *demo) scan(ctx context.Context) error {
	return d.showFaults(ctx, []string{"scan"}, "GatewayNotFound", "PointsElsewhere")
}

func (d *demo) explain(ctx context.Context) error {
	return d.showFaults(ctx, []string{"explain", movedHost}, "DNS "+movedHost+"  ← first broken link")
}

// showFaults prints what a command says of the fleet, which must be status 1 and these phrases.
func (d *demo) showFaults(ctx context.Context, args []string, phrases ...string) error {
	root, err := lab.Root()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(root, "bin", "certfence"), append(args, "--resolver", d.lab.DNS.Addr())...)
	cmd.Env = []string{"KUBECONFIG=" + d.ControlPlane.Kubeconfig, fmt.Sprint("COLUMNS=", labelWidth+textWidth-len(margin))}
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()

	fmt.Printf("%s$ certfence %s\n", margin, strings.Join(args, " "))
	for line := range strings.Lines(string(output)) {
		fmt.Println(strings.TrimRight(margin+line, " \n"))
	}
	if cmd.ProcessState.ExitCode() != 1 {
		return errors.Join(errors.New("the command did not end with status 1"), err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(string(output), phrase) {
			return fmt.Errorf("the command did not say %q", phrase)
		}
	}
	return nil
}
