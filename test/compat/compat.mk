# The exported Go API of the release that later ones must keep. See docs/compatibility.md.
RELEASED_API := test/compat/testdata/api-0.1.0.zip

$(BIN)/apidiff: test/tools/apidiff/go.mod
	$(call go-build,test/tools/apidiff,golang.org/x/exp/cmd/apidiff)

$(BIN)/api-record: test/tools/apidiff/go.mod test/tools/apidiff/record/main.go
	$(call go-build,test/tools/apidiff,./record)

# apidiff exits with 0 whatever it finds.
.PHONY: api-check
api-check: $(BIN)/apidiff ## Check that every importable package still has the released Go API
	@breaks=$$($(BIN)/apidiff -m -incompatible $(RELEASED_API) $$(go list -m) 2> >(grep -v '^Ignoring internal' >&2)) || exit; \
	if [ -n "$$breaks" ]; then echo "These changes break programs written against $(RELEASED_API):"; echo "$$breaks"; exit 1; fi
	@echo "The Go API is compatible with $(RELEASED_API)"

.PHONY: api-record
api-record: $(BIN)/api-record ## Record the Go API of this VERSION, for a release
	$(BIN)/api-record >test/compat/testdata/api-$(VERSION).zip
