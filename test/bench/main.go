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

// A child's peak memory is at least its parent's, so check comes first, while this process is small.
var parts = []part{
	{"check", measureCheck},
	{"files", measureCheckBesideRelease},
	{"dumps", measureScanBesideRelease},
	{"decision", measureDecisions},
	{"rejection", measureRejections},
	{"webhook", measureWebhook},
	{"scrape", measureScrapes},
	{"edit", measureEdits},
	{"held", measureHolds},
	{"zones", measureSlowZones},
	{"memory", measureLargeObjects},
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run runs the named parts, or all if none is named.
func run(wanted []string) error {
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return fmt.Errorf("unknown part %q: use any of %s", name, strings.Join(names, ", "))
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var r report
	for _, p := range parts {
		if len(wanted) > 0 && !slices.Contains(wanted, p.name) {
			continue
		}
		if err := p.run(ctx, &r); err != nil {
			return errors.Join(fmt.Errorf("%s: %w", p.name, err), r.print(os.Stdout))
		}
	}
	return r.print(os.Stdout)
}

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
