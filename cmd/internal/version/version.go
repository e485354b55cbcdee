// Package version is the "certfence version" command.
package version

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// Version is set by the linker in release builds.
var Version string

// String is the release's version, or else the module's as "go install" recorded it.
func String() string {
	var module string
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
	}
	return cmp.Or(Version, module, "(devel)")
}

// Command returns "certfence version".
func Command() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "certfence %s %s %s/%s\n",
				String(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
