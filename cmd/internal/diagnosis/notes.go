package diagnosis

import (
	"fmt"
	"strings"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
)

// Notes say what limited the diagnoses. Clusters with the same gap share a note.
func Notes(f *fleet.Fleet, edge Edge) (notes []string) {
	if inferred := edge.String(); inferred != "" {
		notes = append(notes, "The edge was inferred to be "+inferred+". To be sure, give --edge-address.")
	}
	if err := f.PropagationErr(); err != nil {
		notes = append(notes, "Propagation was not checked: "+err.Error())
	}
	var gaps []string
	clusters := map[string][]string{}
	for _, c := range f.Readable() {
		if c.PolicyErr != nil {
			notes = append(notes, "Some of the policy of "+c.Name+" was left out: "+c.PolicyErr.Error())
		}
		if gap := describeGap(c, f.Namespace); gap != "" {
			if clusters[gap] == nil {
				gaps = append(gaps, gap)
			}
			clusters[gap] = append(clusters[gap], c.Name)
		}
	}
	for _, gap := range gaps {
		notes = append(notes, fmt.Sprintf("On %s, these kinds could not be listed, so some checks were skipped: %s.",
			cli.Abridge(clusters[gap], 3), gap))
	}
	return notes
}

func describeGap(c *fleet.Cluster, namespace string) string {
	var parts []string
	anywhere, elsewhere := c.Unlisted()
	if len(anywhere) > 0 {
		parts = append(parts, strings.Join(anywhere, ", "))
	}
	if len(elsewhere) > 0 {
		parts = append(parts, "outside the namespace "+namespace+", "+strings.Join(elsewhere, ", "))
	}
	return strings.Join(parts, "; ")
}
