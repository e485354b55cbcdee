// Command bench measures certfence against its targets. It fails on a wrong
// answer, but only reports a missed target, since timings depend on the machine.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/certfence/certfence/test/lab"
)

// rounds is how often each of the things compared has its turn.
const rounds = 5

type part struct {
	name    string
	measure func(context.Context, *lab.Lab, *report) error
}

// A child's peak memory is at least its parent's, so the commands come first, while this process is small.
var parts = []part{
	{"refusal", measureRefusals},
	{"repository", measureRepository},
	{"healthy/json", healthy.measure(scanAsJSON)},
	{"healthy/text", healthy.measure(scanAsText)},
	{"healthy/yaml", healthy.measure(scanAsYAML)},
	{"healthy/html", healthy.measure(scanAsHTML)},
	{"healthy/fix", healthy.measure(fixPlan)},
	{"stuck", stuck.measure(scanAsJSON, scanAsText, scanAsYAML, scanAsHTML, fixPlan)},
	{"secrets", measureLiveScan},
	{"webhook", measureWebhook},
	{"relist", measureRelist},
	{"scrape", measureScrapes},
	{"edit", measureEdits},
	{"held", measureHolds},
	{"zones", measureSlowZones},
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run runs the named parts, or all if none is named. "healthy" names all that start with "healthy/".
func run(wanted []string) error {
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	for _, name := range wanted {
		if !slices.ContainsFunc(parts, func(p part) bool { return p.is(name) }) {
			return fmt.Errorf("unknown part %q: use any of %s", name, strings.Join(names, ", "))
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var r report
	for _, p := range parts {
		if len(wanted) > 0 && !slices.ContainsFunc(wanted, p.is) {
			continue
		}
		if err := p.run(ctx, &r); err != nil {
			return errors.Join(fmt.Errorf("%s: %w", p.name, err), r.print(os.Stdout))
		}
	}
	return r.print(os.Stdout)
}

func (p part) is(name string) bool { return strings.HasPrefix(p.name+"/", name+"/") }

// run gives the part a lab of its own, so that no other's servers take from its cores.
func (p part) run(ctx context.Context, r *report) error {
	started := time.Now()
	l, err := lab.Start()
	if err != nil {
		return err
	}
	err = errors.Join(p.measure(ctx, l, r), l.Close())
	progress("Part %s took %s", p.name, time.Since(started).Round(time.Second))
	return err
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
