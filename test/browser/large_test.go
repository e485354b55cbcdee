//go:build browser

package browser

import (
	"os"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestLargeFleetKeepsTheDocumentSmall(t *testing.T) {
	t.Parallel()
	tab := open(t, largeFleet().scan(t))
	expect := func(shown string) {
		t.Helper()
		tab.expectText("#shown", shown)
		if elements := evaluate[int](tab, `document.querySelectorAll("*").length`); elements > 1500 {
			t.Errorf("the document has %d elements", elements)
		}
	}
	expect("22,000 rows with 20,000 findings. These are rows 1 to 50.")
	firstPage := tab.texts(".row h3")
	tab.click("#next")
	expect("These are rows 51 to 100.")
	if slices.Contains(firstPage, tab.texts(".row h3")[0]) {
		t.Error("the second page repeats the first")
	}
	tab.search("shop")
	expect("22,000 rows with 20,000 findings. Of 22,000 rows, filtered by: “shop”. These are rows 1 to 50.")
	tab.choose("cluster", "member3")
	tab.search("shop19")
	evaluate[bool](tab, `dispatchEvent(new Event("beforeprint"))`)
	tab.expectText("#shown", "111 rows", "filtered by: “shop19”; member3.")
	if printed := len(tab.texts(".row")); printed != 111 {
		t.Errorf("%d rows would be printed", printed)
	}
	tab.choose("cluster", "")
	tab.search("shop2199.member9.example.com")
	tab.expectRows("shop2199.member9")
	tab.click("#clear")
	expect("22,000 rows")
}

// BenchmarkLargeFleet times each action until the browser has drawn its result.
func BenchmarkLargeFleet(b *testing.B) {
	page := largeFleet().scan(b)
	blank := fleet{clusters: []cluster{{name: "empty"}}}.scan(b)
	file, err := os.Stat(page)
	must(b, err)
	for _, action := range []struct {
		name           string
		prepare, timed func(*tab)
	}{
		{"load", func(t *tab) { t.do(chromedp.Navigate("file://" + blank)) }, func(t *tab) { t.do(chromedp.Navigate("file://" + page)) }},
		{"first key", func(t *tab) { t.do(chromedp.Reload()); t.search("") }, func(t *tab) { t.do(chromedp.KeyEvent("s")) }},
		{"key", func(t *tab) { t.search("shop") }, func(t *tab) { t.do(chromedp.KeyEvent("1")) }},
		{"clear", func(t *tab) { t.search("shop1999.") }, func(t *tab) { t.click("#clear") }},
	} {
		b.Run(action.name, func(b *testing.B) {
			t := open(b, page)
			for b.Loop() {
				b.StopTimer()
				action.prepare(t)
				t.awaitFrame()
				b.StartTimer()
				action.timed(t)
				t.awaitFrame()
			}
			b.ReportMetric(float64(file.Size())/1e6, "MB-page")
		})
	}
}

func (t *tab) awaitFrame() {
	evaluate[bool](t, "new Promise(done => requestAnimationFrame(() => setTimeout(done, 0, true)))")
}
