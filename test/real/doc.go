// Package real compares certfence's verdicts with what really issues.
//
// Its one test builds many set-ups side by side on Traefik, BIND, Unbound,
// cert-manager and Pebble, none of which share code or assumptions with
// certfence. It checks each set-up, then lets it try to issue with the webhooks
// enforcing. Run it with "make test-real"; CONTRIBUTING.md has the details.
package real
