# CHROMIUM is the browser's name on the path, or its full path.
export CHROMIUM ?= chromium

.PHONY: test-browser
test-browser: build chromium ## Test scan's page in Chromium, or run those tests matching RUN
	go test -count=1 -tags browser -timeout 10m -run '$(RUN)' ./test/browser

.PHONY: bench-browser
bench-browser: build chromium ## Time scan's page with 20,000 findings
	go test -tags browser -run '^$$' -bench . -benchtime 10x ./test/browser

# Only root can install it. Anyone else is told how.
.PHONY: chromium
chromium:
	@command -v "$$CHROMIUM" >/dev/null && exit; \
	if [ "$$CHROMIUM" != chromium ] || [ "$$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then \
		echo "$$CHROMIUM is missing: install Chromium (on Debian, apt-get install chromium), or set CHROMIUM to its path" >&2; exit 1; \
	fi; \
	echo "Installing Chromium"; \
	apt-get -qq update && DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends chromium fonts-dejavu-core >/dev/null
