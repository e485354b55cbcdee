// Package config tests what config/ and the Dockerfile ship, and certfence's
// own TLS under the shipped permissions, against a real API server. Run it
// with "make test-config".
package config
