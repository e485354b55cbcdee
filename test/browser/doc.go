// Package browser tests the page of "certfence scan -o html" in Chromium. Run it with "make test-browser".
package browser
