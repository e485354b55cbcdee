package resolver

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/certfence/certfence/policy"
)

// The page's policies are valid, and the first gives the finding that the page shows.
func TestThePreflightsPage(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/preflight.md")
	must(t, err)
	var policies []*policy.Policy
	for _, snippet := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1) {
		document, err := policy.Parse("version: 1\n" + string(snippet[1]))
		must(t, err)
		policies = append(policies, policy.Merge(document))
	}
	if len(policies) == 0 {
		t.Fatal("the page has no policy")
	}
	config := policies[0].Preflight
	config.Resolvers = []string{serve(t, elsewhere+"edge.example.net. A 192.0.2.10", "").Addr()}
	got := runPreflight(t.Context(), start(t, Options{}), orderOf(app), config)
	if !strings.Contains(strings.Join(strings.Fields(string(page)), " "), got.String()) {
		t.Errorf("the page does not show %q", got.Finding)
	}
}
