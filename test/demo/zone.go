package main

import (
	"context"
	_ "embed" // for the zone
	"os"
	"strings"
	"time"

	"github.com/certfence/certfence/test/dnstest"
)

//go:embed lab.zone
var firstZone string

const zonePollInterval = 250 * time.Millisecond

// serveZoneFile writes the first zone to path, and serves that file until the context ends.
// It reports each later change. After an error, the last good records stay.
func serveZoneFile(ctx context.Context, server *dnstest.Server, path string, changed func(error)) error {
	if err := os.WriteFile(path, []byte(firstZone), 0o600); err != nil {
		return err
	}
	if err := server.SetZone(firstZone); err != nil {
		return err
	}
	go watchFile(ctx, path, firstZone, func(text string) { changed(server.SetZone(strings.TrimPrefix(text, "\ufeff"))) })
	return nil
}

// watchFile passes on each new text once two reads agree, since an editor may remove or empty a file as it saves.
func watchFile(ctx context.Context, path, current string, changed func(text string)) {
	previous := current
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(zonePollInterval):
		}
		data, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		text := string(data)
		if text == previous && text != current {
			current = text
			changed(text)
		}
		previous = text
	}
}
