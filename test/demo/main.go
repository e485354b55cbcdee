// Command demo replays the incident on a lab fleet and stops it with certfence.
// It exits with status 1 if any step does not happen.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/certfence/certfence/test/lab"
)

func main() {
	keep := flag.Bool("keep", false, "keep the fleet up afterwards, until interrupted")
	replay := flag.Bool("replay", true, "replay the incident; if false, only start the fleet and install certfence")
	example := flag.Bool("example", false, "write "+exampleFolder+" again, in place of the replay")
	flag.Parse()
	if err := run(*replay, *keep, *example); err != nil {
		fmt.Fprintln(os.Stderr, "\ndemo:", err)
		os.Exit(1)
	}
}

func run(replay, keep, example bool) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	l, err := lab.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()

	d := &demo{lab: l}
	if err := serveZoneFile(ctx, l.DNS, d.zoneFile(), reportZoneChange); err != nil {
		return err
	}
	start, steps := time.Now(), d.steps(replay)
	if example {
		steps = d.exampleSteps()
	}
	for i, step := range steps {
		heading(fmt.Sprintf("%d. %s", i+1, step.title))
		if err := step.run(ctx); err != nil {
			if ctx.Err() != nil {
				return errors.New("interrupted")
			}
			logs, saveErr := l.SaveLogs()
			return errors.Join(fmt.Errorf("step %d did not happen: %w\nThe logs are in %s", i+1, err, logs), saveErr)
		}
	}
	fmt.Printf("\nEvery step happened, in %s.\n", time.Since(start).Round(time.Second))

	if !keep {
		return nil
	}
	if err := d.invite(); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func reportZoneChange(err error) {
	if err != nil {
		say("DNS", "the zone file has a mistake, so the old records stay: %v", err)
		return
	}
	say("DNS", "the zone file has changed, and its records are served")
}
