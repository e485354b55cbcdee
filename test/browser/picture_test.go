//go:build browser

package browser

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/certfence/certfence/test/lab"
)

var update = flag.Bool("update", false, "take the README's picture again")

func TestTheExamplesPage(t *testing.T) {
	t.Parallel()
	root, err := lab.Root()
	must(t, err)
	tab := open(t, writePage(t, "-f", filepath.Join(root, "config/examples/incident")))
	tab.do(chromedp.EmulateViewport(1366, 540))
	if got := onFirstScreen(tab, ".chart, .card, .cause"); got != 7 {
		t.Errorf("the picture has %d of the chart, two clusters and four causes", got)
	}
	if *update {
		picture, err := chromedp.Run(tab.ctx, chromedp.CaptureScreenshot())
		must(t, err)
		must(t, os.WriteFile(filepath.Join(root, "docs/page.png"), picture, 0o600))
	}
}
