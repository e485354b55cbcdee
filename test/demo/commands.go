package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/certfence/certfence/test/lab"
)

const margin = "   "

func (d *demo) status(ctx context.Context) error {
	if err := await(ctx, d.statusHasCaughtUp); err != nil {
		return err
	}
	return d.show(ctx, []string{"status"}, 0, "running")
}

// statusHasCaughtUp checks for the shop's held and rejected Certificates, which take a moment to be published.
func (d *demo) statusHasCaughtUp(ctx context.Context) error {
	output, _, err := d.certfence(ctx, "status", "-o", "json")
	if err != nil {
		return err
	}
	var report struct {
		Clusters []struct{ Held, Rejected int }
	}
	if err := json.Unmarshal([]byte(output), &report); err != nil {
		return err
	}
	if c := report.Clusters; len(c) != 2 || c[0].Held != 2 || c[1].Rejected != 3 {
		return fmt.Errorf("status gives %+v, want 2 held on the control plane and 3 rejected on the member", c)
	}
	return nil
}

func (d *demo) scan(ctx context.Context) error {
	return d.show(ctx, []string{"scan"}, 1, "GatewayNotFound", "PointsElsewhere")
}

func (d *demo) explain(ctx context.Context) error {
	return d.show(ctx, []string{"explain", movedHost}, 1, "DNS "+movedHost+"  ← first broken link")
}

// show prints what a command says of the fleet, which must be this exit status and these phrases.
func (d *demo) show(ctx context.Context, args []string, wantStatus int, phrases ...string) error {
	fmt.Printf("%s$ certfence %s\n", margin, strings.Join(args, " "))
	output, status, err := d.certfence(ctx, args...)
	if err != nil {
		return err
	}
	for line := range strings.Lines(output) {
		fmt.Println(strings.TrimRight(margin+line, " \n"))
	}
	if status != wantStatus {
		return fmt.Errorf("the command ended with status %d, want %d", status, wantStatus)
	}
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			return fmt.Errorf("the command did not say %q", phrase)
		}
	}
	return nil
}

// certfence runs a command against the control plane and the lab's DNS.
func (d *demo) certfence(ctx context.Context, args ...string) (output string, status int, err error) {
	root, err := lab.Root()
	if err != nil {
		return "", 0, err
	}
	if args[0] != "status" { // which asks no DNS
		args = append(args, "--resolver", d.lab.DNS.Addr())
	}
	cmd := exec.CommandContext(ctx, filepath.Join(root, "bin", "certfence"), args...)
	cmd.Env = []string{"KUBECONFIG=" + d.ControlPlane.Kubeconfig, fmt.Sprint("COLUMNS=", labelWidth+textWidth-len(margin))}
	cmd.Stderr = os.Stderr
	stdout, err := cmd.Output()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		return string(stdout), exit.ExitCode(), nil
	}
	return string(stdout), 0, err
}
