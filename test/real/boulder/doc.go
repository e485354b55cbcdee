// Package boulder compares certfence's preflight with the code that Let's Encrypt runs.
//
// Its tests generate CAA records, names and addresses, and fail if certfence gives a Fail for one that
// Boulder accepts. It is a module of its own, so that the product does not depend on Boulder, and
// it shares no code with certfence. Run it with "make test-real".
package boulder
