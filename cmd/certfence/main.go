// Certfence stops cert-manager from working on certificates that cannot issue.
package main

import (
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/certfence/certfence/cmd/internal/app"
)

func main() {
	os.Exit(app.Run(signals.SetupSignalHandler(), os.Args, os.Stdin, os.Stdout, os.Stderr))
}
