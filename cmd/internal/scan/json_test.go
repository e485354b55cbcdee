package scan

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/certfence/certfence/cmd/internal/cli"
)

func TestJSONInPiecesIsTheSameJSON(t *testing.T) {
	const lookalike = "\n      \"findings\": [],\n  \"certificates\": []"
	for _, size := range []int{0, 1, itemsAtOnce, itemsAtOnce + 1} {
		r := &report{Clusters: []summary{{Name: lookalike, Counts: &Counts{}}}, Causes: []*cause{}, Certificates: make([]certificate, size)}
		for range min(size, 2) {
			c := &cause{Advice: lookalike}
			for range size {
				c.Findings = append(c.Findings, &entry{Message: lookalike, AlsoOn: []string{"east"}})
			}
			r.Causes = append(r.Causes, c)
		}
		var want, got bytes.Buffer
		if err := cli.WriteJSON(&want, r); err != nil {
			t.Fatal(err)
		}
		if err := r.writeJSON(&got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want.String(), got.String()); diff != "" {
			t.Errorf("%d items (-want +got):\n%s", size, diff)
		}
	}
}
