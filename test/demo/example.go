package main

import (
	"context"
	"os"
	"time"

	"github.com/certfence/certfence/test/lab"
)

const exampleFolder = "config/examples/incident"

// stuckAfter is a little over the time for which scan takes a Challenge to be on its way.
const stuckAfter = 5*time.Minute + 30*time.Second

// exampleSteps leave the incident alone until it is plain to see, and dump it.
func (d *demo) exampleSteps() []step {
	return append(d.steps(true)[:2],
		step{"A tenant with two broken names arrives", d.addShop},
		step{"Nothing happens for " + stuckAfter.String(), func(ctx context.Context) error {
			select {
			case <-time.After(stuckAfter):
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}},
		step{"dump writes what scan reads", func(ctx context.Context) error {
			if err := os.RemoveAll(exampleFolder); err != nil {
				return err
			}
			return d.show(ctx, []string{"dump", exampleFolder}, 0)
		}})
}

func (d *demo) addShop(ctx context.Context) error {
	if err := d.ControlPlane.ApplyYAML(ctx, shopManifests); err != nil {
		return err
	}
	return await(ctx, d.Member.Has(lab.SecretFor("shop", shopHost)), d.Member.ChallengeStuck("shop", shopHost, lab.StuckAt404),
		d.ControlPlane.ChallengeStuck("shop", movedHost, lab.StuckAt404))
}
