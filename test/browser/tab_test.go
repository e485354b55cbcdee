//go:build browser

package browser

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// chromium is the browser that all tests share.
var chromium context.Context

func TestMain(m *testing.M) {
	stop, err := startChromium()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Install Chromium, or set CHROMIUM to its path:", err)
		os.Exit(1)
	}
	defer stop()
	m.Run()
}

// startChromium leaves the sandbox on, except that chromedp turns it off for root.
func startChromium() (stop func(), err error) {
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		return nil, err
	}
	allocator, kill := chromedp.NewExecAllocator(context.Background(), slices.Concat(
		chromedp.DefaultExecAllocatorOptions[:], // which turn off background networking and sync
		[]chromedp.ExecAllocatorOption{
			chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("disable-quic", true),
			chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
		})...)
	chromium, _ = chromedp.NewContext(allocator)
	if err := chromedp.Do(chromium); err != nil {
		kill()
		return nil, err
	}
	return func() {
		_ = chromedp.Cancel(chromium) // kill ends a browser that does not close
		kill()
	}, nil
}

// A tab shows a page. A script error, or a request for anything but a file, fails the test.
type tab struct {
	testing.TB
	ctx context.Context
}

func open(tb testing.TB, page string) *tab {
	tb.Helper()
	ctx, closeTab := chromedp.NewContext(chromium)
	tb.Cleanup(closeTab)
	must(tb, chromedp.Listen(ctx, func(event any) {
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			tb.Errorf("the page threw %+v", event.ExceptionDetails.Exception)
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(event.Request.URL, "file://") {
				tb.Errorf("the page asked for %s", event.Request.URL)
			}
		}
	}))
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	tb.Cleanup(cancel)
	t := &tab{tb, ctx}
	t.do(send(emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}),
		chromedp.EmulateViewport(1366, 650), chromedp.Navigate("file://"+page))
	return t
}

func send[P, R any](command cdp.Command[P, R], params P) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		_, err := cdp.Call(ctx, target, command, params)
		return err
	})
}

func (t *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	must(t, chromedp.Do(t.ctx, actions...))
}

func evaluate[T any](t *tab, format string, args ...any) T {
	t.Helper()
	value, err := chromedp.Run(t.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	must(t, err)
	return value
}

// await waits until a JavaScript condition holds.
func (t *tab) await(condition string) {
	t.Helper()
	for !evaluate[bool](t, "Boolean(%s)", condition) {
		time.Sleep(20 * time.Millisecond)
	}
}

func (t *tab) click(selector string) {
	t.Helper()
	t.do(chromedp.Click(chromedp.CSS(selector)))
}

// search types over what the search box holds.
func (t *tab) search(words string) {
	t.Helper()
	evaluate[bool](t, `(box => (box.focus(), box.select(), true))(document.querySelector("input"))`)
	t.do(send(input.InsertText, input.InsertTextParams{Text: words}))
}

func (t *tab) choose(field, value string) {
	t.Helper()
	evaluate[bool](t, `(field => (field.value = %q, field.dispatchEvent(new Event("input", {bubbles: true}))))(document.forms[0][%q])`,
		value, field)
}

// texts gives what a reader sees in each element that the selector matches.
func (t *tab) texts(selector string) []string {
	t.Helper()
	return evaluate[[]string](t, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText)`, selector)
}

func (t *tab) expectText(selector string, phrases ...string) {
	t.Helper()
	text := strings.Join(t.texts(selector), "\n")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%s lacks %q:\n%s", selector, phrase, text)
		}
	}
}

// expectRows compares each row's first hostname, less ".example.com".
func (t *tab) expectRows(want ...string) {
	t.Helper()
	got := t.texts(".row h3:first-child")
	for i := range got {
		got[i] = strings.TrimSuffix(got[i], ".example.com")
	}
	if !slices.Equal(got, want) {
		t.Errorf("the rows are %q, want %q", got, want)
	}
}

// colour names the hue of an element's left edge.
func (t *tab) colour(selector string) string {
	t.Helper()
	rgb := evaluate[[]int](t, `getComputedStyle(document.querySelector(%q)).borderLeftColor.match(/\d+/g).map(Number)`, selector)
	switch red, green, blue := rgb[0], rgb[1], rgb[2]; {
	case red > 2*green:
		return "red"
	case green > red && green > blue:
		return "green"
	default:
		return fmt.Sprint(rgb)
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
