package main

import (
	"archive/tar"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// standIns are files that hold their architecture's name in place of a program.
func standIns(t *testing.T, architectures ...string) (binaries []string) {
	t.Helper()
	for _, architecture := range architectures {
		path := filepath.Join(t.TempDir(), "certfence")
		must(t, os.WriteFile(path, []byte(architecture), 0o600))
		binaries = append(binaries, "linux/"+architecture+"="+path)
	}
	return binaries
}

func TestEachPlatformPullsItsOwnBinary(t *testing.T) {
	t.Setenv("HOME", t.TempDir()) // no stored credentials
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	o := options{
		name: server.Listener.Addr().String() + "/certfence:1.2.3", license: "../../LICENSE", push: true,
		binaries: standIns(t, "amd64", "arm64"),
	}
	pushed, err := run(o)
	must(t, err)

	tag, err := name.NewTag(o.name)
	must(t, err)
	index, err := remote.Index(tag)
	must(t, err)
	must(t, validate.Index(index))
	for _, architecture := range []string{"amd64", "arm64"} {
		image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture}))
		must(t, err)
		files := tar.NewReader(mutate.Extract(image))
		header, err := files.Next()
		must(t, err)
		content, err := io.ReadAll(files)
		must(t, err)
		if header.Name != "certfence" || header.Mode != 0o755 || string(content) != architecture {
			t.Errorf("%s: got %s, of mode %o, with %q", architecture, header.Name, header.Mode, content)
		}
	}

	o.push, o.archive, o.binaries = false, filepath.Join(t.TempDir(), "image.tar"), standIns(t, "amd64", "arm64")
	archived, err := run(o)
	must(t, err)
	if archived != pushed {
		t.Errorf("the same binaries gave %s and then %s", pushed, archived)
	}
}

func TestMistakesAreRefused(t *testing.T) {
	archive := filepath.Join(t.TempDir(), "image.tar")
	for want, o := range map[string]options{
		// The licence is missing too, so nothing could be pushed if this were let through.
		"names no registry": {name: "certfence:1", push: true, binaries: standIns(t, "amd64")},
		"is not a platform": {name: "certfence:1", license: "../../LICENSE", archive: archive, binaries: []string{"arm64=x"}},
		"usage":             {name: "certfence:1", archive: archive},
	} {
		if _, err := run(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}
