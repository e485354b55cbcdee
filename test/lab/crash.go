package lab

import (
	"context"
	"errors"
	"fmt"
	"regexp"
)

// crashReport matches what the race detector, the runtime, net/http, client-go
// and certfence itself log about a race or a panic, even a recovered one.
var crashReport = regexp.MustCompile(`(?m)^(WARNING: DATA RACE|panic: |fatal error: )|"msg":"(panic|Observed a panic)|http2?: panic serving`)

// NeverCrashed checks that every replica is running, and that none has ever logged a panic or a data race.
func (f *Certfence) NeverCrashed(context.Context) error {
	const excerpt = 4 << 10
	var errs []error
	for _, replica := range f.Replicas {
		log, err := replica.Log()
		if at := crashReport.FindStringIndex(log); at != nil {
			err = fmt.Errorf("%s logged:\n%.*s", replica.tether.name, excerpt, log[at[0]:])
		} else if !replica.Running() {
			err = replica.tether.explain(errors.New("not running"))
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
