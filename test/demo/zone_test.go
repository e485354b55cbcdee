package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"github.com/certfence/certfence/test/dnstest"
	"github.com/certfence/certfence/test/lab"
)

func TestZoneFileIsServedAsItIsSaved(t *testing.T) {
	server, err := dnstest.Start("")
	must(t, err)
	t.Cleanup(server.Close)
	path, changes := filepath.Join(t.TempDir(), "lab.zone"), make(chan error)
	must(t, serveZoneFile(t.Context(), server, path, func(err error) { changes <- err }))

	save := func(text string) error { // by renaming, as many editors do
		must(t, os.WriteFile(path+".new", []byte(text), 0o600))
		must(t, os.Rename(path+".new", path))
		return <-changes
	}
	expectAddress := func(want string) {
		t.Helper()
		reply, err := dns.Exchange(new(dns.Msg).SetQuestion(movedHost+".", dns.TypeA), server.Addr())
		must(t, err)
		if len(reply.Answer) != 1 || !strings.HasSuffix(reply.Answer[0].String(), want) {
			t.Fatalf("got %v, want %s", reply.Answer, want)
		}
	}

	expectAddress(lab.ElsewhereAddress)
	if err := save(strings.Replace(firstZone, lab.ElsewhereAddress, "192.0.2", 1)); err == nil || !strings.Contains(err.Error(), "line: 6") {
		t.Errorf("a mistyped address gave %v, want an error with its line", err)
	}
	expectAddress(lab.ElsewhereAddress)
	asNotepadSaves := strings.NewReplacer(lab.ElsewhereAddress, lab.EdgeAddress, "\n", "\r\n")
	must(t, save("\ufeff"+asNotepadSaves.Replace(firstZone)))
	expectAddress(lab.EdgeAddress)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
