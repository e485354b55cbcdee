// Command bench measures certfence against its targets. It fails on a wrong
// answer, but only reports a missed target, since timings depend on the machine.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/certfence/certfence/test/lab"
)

// rounds is how often each of the things compared has its turn.
const rounds = 5

var parts = map[string]func(context.Context, *lab.Lab, *report) error{
	"webhook": measureWebhook, "decision": measureDecisions, "check": measureCheck,
}

func main() {
	names := os.Args[1:]
	if len(names) == 0 {
		// A child's peak memory is at least its parent's, so check runs while this process is small.
		names = []string{"check", "decision", "webhook"}
	}
	if err := run(names); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(names []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	l, err := lab.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()

	var r report
	for _, name := range names {
		measure, known := parts[name]
		if !known {
			return fmt.Errorf("unknown part %q: use webhook, decision or check", name)
		}
		if err := measure(ctx, l, &r); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return r.print(os.Stdout)
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
