//go:build browser

package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/certtest"
	"github.com/certfence/certfence/test/lab"
)

const (
	renewals     = `.cause button[aria-label^="List PointsElsewhere: 3 Ready"]`
	firstIssues  = `.cause button[aria-label^="List PointsElsewhere: 2 Certificates not Ready"]`
	westIsReady  = `.card[data-name=west] [data-show=ready]`
	troubledRows = 14
)

func TestPage(t *testing.T) {
	t.Parallel()
	page := troubledFleet().scan(t)
	for name, test := range map[string]func(*tab){
		"a failing row has its expiry and says who must act": testFailingRow,
		"rows sort": testSorting,
		"an expired certificate is red, although Ready":         testExpired,
		"a card has the colour of its worst verdict":            testCardColours,
		"a card's counts are the rows that it lists":            testCardCounts,
		"a cause lists its own findings alone":                  testCauseFilter,
		"a cause's text can be selected":                        testSelection,
		"a name is found however it is pasted":                  testSearch,
		"states and dates are searched":                         testSearchStates,
		"the exact name comes first":                            testExactName,
		"a menu that hides a match says so":                     testHiddenMatch,
		"menus count what they would list":                      testMenuCounts,
		"the chart's bars are the rows that they list":          testChart,
		"Back and a reload keep the filters":                    testHistory,
		"focus follows a jump":                                  testFocus,
		"the tenant's message is copied":                        testCopy,
		"the tenant's message is selected, with no clipboard":   testNoClipboard,
		"a phone shows search, expiries and clusters first":     testPhone,
		"a laptop shows the causes beside the clusters":         testLaptop,
		"print keeps the advice and the messages":               testPrint,
		"the causes and the clusters are there with no scripts": testNoScripts,
	} {
		t.Run(name, func(t *testing.T) { test(open(t, page)) })
	}
}

func testFailingRow(t *tab) {
	t.search("left2")
	t.expectText(".row", "expires on "+today.AddDate(0, 0, 9).Format(time.DateOnly), "Fail PointsElsewhere the tenant must act")
	t.search("blog")
	t.expectText(".row", "Not Ready", "Fail GatewayNotFound the platform must act")
	t.click("#clear")
	t.choose("show", "tenant")
	t.choose("sort", "name")
	t.expectRows("a", "left1", "left2", "left3", "moved", "typo")
}

func testSorting(t *tab) {
	t.choose("show", "ready")
	t.expectRows("old", "left2", "left3", "left1", "*.apps", "xn--bcher-kva", "docs", "www")
	t.choose("sort", "expiry")
	t.expectRows("old", "left2", "left3", "*.apps", "xn--bcher-kva", "left1", "docs", "www")
	t.choose("sort", "name")
	t.expectRows("*.apps", "docs", "left1", "left2", "left3", "old", "www", "xn--bcher-kva")
}

func testExpired(t *tab) {
	t.click("header [data-show=bar0]")
	t.expectRows("old")
	t.expectText(".row", "Marked Ready, expired on "+today.AddDate(0, 0, -3).Format(time.DateOnly), "platform must act")
	if got := t.colour(".row"); got != "red" {
		t.Errorf("the row is %s", got)
	}
}

func testCardColours(t *tab) {
	// All of west's and south's are Ready. second's fault is listed under central.
	for name, want := range map[string]string{"north": "green", "west": "red", "south": "red", "second": "red"} {
		if got := t.colour(".card[data-name=" + name + "]"); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func testCardCounts(t *tab) {
	t.click("#clusters summary")
	t.expectText(westIsReady, "4 of 4 Ready")
	for i, label := range t.texts(".card button") {
		var want int
		_, err := fmt.Sscan(label, &want)
		must(t, err)
		evaluate[bool](t, `(document.querySelectorAll(".card button")[%d].click(), true)`, i)
		if got := len(t.texts(".row")); got != want {
			t.Errorf("button %d says %q, and lists %d rows", i, label, got)
		}
	}
}

func testCauseFilter(t *tab) {
	t.click(renewals)
	t.expectRows("left2", "left3", "left1")
	t.click(firstIssues)
	t.expectRows("a", "moved")
	t.expectText(".row", "also on second")
}

func testSelection(t *tab) {
	t.do(chromedp.DoubleClick(chromedp.CSS(".cause .advice b")))
	if got := evaluate[string](t, "getSelection().toString()"); !strings.HasPrefix(got, "Tenants") && !strings.HasPrefix(got, "Platform") {
		t.Errorf("a double click selected %q", got)
	}
}

func testSearch(t *tab) {
	for words, want := range map[string]string{
		"gone.example.com":                        "gone", // the last name of five, and the second that is broken
		"d.example.com many":                      "d",
		"https://docs.example.com:8443/a/b?c=d#e": "docs",
		"docs.example.com/guide":                  "docs",
		"  DOCS.example.com. ":                    "docs",
		"docs/docs-example-com":                   "docs",
		"https://one.apps.example.com/":           "*.apps",
		`"docs.example.com",`:                     "docs",
		"['docs.example.com']":                    "docs",
		"bücher.example.com":                      "xn--bcher-kva",
	} {
		t.search(words)
		t.expectRows(want)
	}
	t.search("gone.example.com")
	t.expectText(".row .message", "NoSuchName: gone.example.com does not exist")
	t.search("docs.example.com,www.example.com")
	t.expectRows("docs", "www")
	t.search("nothing.example.org")
	t.expectText("#shown", fmt.Sprintf("0 rows with 0 findings. Of %d rows, filtered by: “nothing.example.org”.", troubledRows))
}

func testSearchStates(t *tab) {
	t.choose("sort", "name")
	for words, want := range map[string][]string{
		"Not Ready":   {"*.wild", "a", "blog", "moved", "moved", "typo"},
		"ready north": {"*.apps", "docs", "xn--bcher-kva"},
		"Fail west":   {"left1", "left2", "left3"},
		"expired":     {"old"},
		today.AddDate(0, 0, 33).Format(time.DateOnly): {"left3"},
	} {
		t.search(words)
		t.expectRows(want...)
	}
}

func testExactName(t *tab) {
	t.search("d.example.com") // also the end of "moved", "old" and "wild"
	if rows := t.texts(".row h3:first-child"); len(rows) < 4 || rows[0] != "d.example.com" {
		t.Errorf("the rows are %q", rows)
	}
	if open := evaluate[int](t, `document.querySelectorAll(".row:not(:first-child) details[open]").length`); open > 0 {
		t.Errorf("%d messages for other tenants are open", open)
	}
	if onFirstScreen(t, ".row:first-child h3") == 0 {
		t.Error("the row is below the first screen")
	}
}

func testHiddenMatch(t *tab) {
	t.choose("cluster", "west")
	t.search("docs.example.com")
	t.expectRows()
	t.expectText("#widen", "Show 1 more match that the menus hide")
	t.click("#widen")
	t.expectRows("docs")
}

func testMenuCounts(t *tab) {
	t.choose("cluster", "west")
	t.choose("show", "findings")
	got := evaluate[[]string](t, `[...document.querySelectorAll("option")].map(option => option.textContent)`)
	for _, want := range []string{"west (3)", "north (0)", "Ready (4)", "Not Ready (0)", "PointsElsewhere, RenewalAtRisk (3)"} {
		if !slices.Contains(got, want) {
			t.Errorf("the menus lack %q: %q", want, got)
		}
	}
}

func testChart(t *tab) {
	t.expectText("#expiries", "Next: left2.example.com on west expires on "+today.AddDate(0, 0, 9).Format(time.DateOnly))
	for bar, want := range map[string][]string{"bar0": {"old"}, "bar2": {"left2"}, "bar7": {"xn--bcher-kva"}} {
		t.expectText(".chart [data-show="+bar+"] b", fmt.Sprint(len(want)))
		t.click(".chart [data-show=" + bar + "]")
		t.expectRows(want...)
	}
}

func testHistory(t *tab) {
	t.click(renewals)
	t.search("left3")
	evaluate[bool](t, "(document.querySelector(%q).click(), true)", "header [data-show=bar0]")
	evaluate[bool](t, "(history.back(), true)")
	t.await(`document.forms[0].words.value === "left3"`)
	t.expectRows("left3")

	other := filepath.Join(t.TempDir(), "other.html")
	must(t, os.WriteFile(other, []byte("another page"), 0o600))
	t.do(chromedp.Navigate("file://"+other), chromedp.NavigateBack())
	t.expectRows("left3")
	t.do(chromedp.Reload())
	t.expectRows("left3")

	t.click("#clear")
	if got := len(t.texts(".row")); got != troubledRows {
		t.Errorf("Clear leaves %d rows, want %d", got, troubledRows)
	}
}

func testFocus(t *tab) {
	t.do(chromedp.SendKeys(chromedp.CSS(".card button"), "\r"))
	t.await(`document.activeElement.id === "list-title" && Math.abs(document.activeElement.getBoundingClientRect().top) < 50`)
	t.do(chromedp.KeyEvent("\t"))
	if got := evaluate[string](t, "document.activeElement.name"); got != "cluster" {
		t.Errorf("Tab went on to %q, want the first menu", got)
	}
}

func testCopy(t *tab) {
	for _, name := range []string{"clipboard-read", "clipboard-write"} {
		_, err := chromedp.CallBrowser(t.ctx, browser.SetPermission, browser.SetPermissionParams{
			Permission: &browser.PermissionDescriptor{Name: name}, Setting: browser.PermissionSettingGranted,
		})
		must(t, err)
	}
	t.search("typo")
	t.click(".copy")
	t.await(`document.querySelector(".copy").innerText !== "Copy"`)
	t.expectText(".copy", "Copied")
	copied := evaluate[string](t, "navigator.clipboard.readText()")
	if copied != t.texts("blockquote")[0] || !strings.Contains(copied, "type A, name typo.example.com, value "+lab.EdgeAddress) {
		t.Errorf("the clipboard holds %q", copied)
	}
}

func testNoClipboard(t *tab) {
	evaluate[bool](t, "delete Navigator.prototype.clipboard")
	t.search("typo")
	t.click(".copy")
	t.await(`document.querySelector(".copy").innerText !== "Copy"`)
	if got := evaluate[string](t, "getSelection().toString().trim()"); got != t.texts("blockquote")[0] {
		t.Errorf("the selection is %q", got)
	}
}

// onFirstScreen counts the elements that are wholly in view.
func onFirstScreen(t *tab, selector string) int {
	return evaluate[int](t, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.getBoundingClientRect())
		.filter(box => box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth).length`, selector)
}

func expectWidthAtMost(t *tab, width int) {
	t.Helper()
	if got := evaluate[int](t, "document.documentElement.scrollWidth"); got > width {
		t.Errorf("the page is %d px wide, want at most %d", got, width)
	}
}

func testPhone(t *tab) {
	t.do(chromedp.EmulateViewport(390, 700))
	if got := onFirstScreen(t, "input, .chart, .card, #clusters summary"); got != 7 {
		t.Errorf("the first screen has %d of the search, the chart, four clusters and the link to the others", got)
	}
	t.expectText("#clusters summary", "2 more clusters, with findings on west")
	expectWidthAtMost(t, 390)
}

func testLaptop(t *tab) {
	if causes, others := onFirstScreen(t, ".cause h3"), onFirstScreen(t, "input, .chart, .card"); causes < 5 || others != 6 {
		t.Errorf("the first screen has %d causes, and %d of the search, the chart and four clusters", causes, others)
	}
	t.expectText(".terms", "slots for Challenges", "shim writes a Certificate")
}

func testPrint(t *tab) {
	const a4 = 718 // px between the margins
	t.do(chromedp.EmulateViewport(a4, 1000), send(emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"}))
	expectWidthAtMost(t, a4)
	t.expectText(".advice", "Platform: add a DNS-01 solver to the issuer")
	t.expectText(".row", "through Gateway edge/public", "Set this DNS record")
	if controls := t.texts("form, .copy"); len(controls) > 0 {
		t.Errorf("these are printed: %q", controls)
	}
}

func testNoScripts(t *tab) {
	t.do(send(emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}), chromedp.Reload())
	t.expectRows()
	t.expectText(".cause", "WildcardNeedsDNS01", "a CA validates wildcards by DNS-01 alone", "*.wild.example.com")
	t.expectText(".card", "0 of 4 Ready")
}

func TestUsersTextStaysText(t *testing.T) {
	t.Parallel()
	const (
		markup  = `</script><!--<img>"'&amp;`
		raw     = markup + "\x7f\u009b\u202e"
		spelled = markup + `\x7f\u009b\u202e`
	)
	certificate := lab.Certificate(raw, acme, raw+strings.Repeat("x", 150)+".example.com")
	page := fleet{clusters: []cluster{{raw, []client.Object{certificate}}}}.scan(t)
	source, err := os.ReadFile(page)
	must(t, err)
	tab := open(t, page)
	tab.click(".card [data-show=findings]")
	tab.expectText(".card h3", spelled)
	tab.expectText(".cause", spelled)
	tab.expectText(".row h3", spelled)
	tab.expectText(".row .object", "Certificate "+spelled+"/", " on "+spelled)
	if text := string(source) + evaluate[string](tab, "document.body.textContent"); strings.ContainsAny(text, "\x7f\u009b\u202e") {
		t.Error("a control character is in the page")
	}
	if evaluate[int](tab, "document.images.length") > 0 {
		t.Error("a name became an element")
	}
	tab.do(chromedp.EmulateViewport(390, 700))
	expectWidthAtMost(tab, 390)
}

func TestSecretsThatNothingRenewsAreCharted(t *testing.T) {
	t.Parallel()
	ca := certtest.Root("bought", today.AddDate(-5, 0, 0), today.AddDate(5, 0, 0))
	objects := []client.Object{lab.Gateway("shop", "web", lab.HTTPSListener("soon.example.com"), lab.HTTPSListener("late.example.com"))}
	for hostname, daysLeft := range map[string]int{"soon.example.com": 3, "late.example.com": 200} {
		secret := lab.SecretFor("shop", hostname)
		secret.Data = map[string][]byte{"tls.crt": certtest.PEM(ca.Leaf(today.AddDate(0, 0, -100), today.AddDate(0, 0, daysLeft), hostname))}
		objects = append(objects, secret)
	}
	tab := open(t, fleet{clusters: []cluster{{"east", objects}}}.scan(t))
	tab.expectRows("soon", "late")
	tab.click(".chart [data-show=bar1]")
	tab.expectText(".row", "Secret shop/soon-example-com on east", "Warn NotRenewed")
	tab.click(".chart [data-show=bar14]")
	tab.expectRows("late")
}

func TestEmptyCluster(t *testing.T) {
	t.Parallel()
	tab := open(t, fleet{clusters: []cluster{{name: "new"}}}.scan(t))
	tab.expectText("body", "No faults in what was looked at.", "0 of 0 Certificates Ready", "0 rows")
}
