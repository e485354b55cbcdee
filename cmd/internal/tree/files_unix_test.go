//go:build unix

package tree

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/certfence/certfence/cmd/internal/manifest"
)

func TestFolderWithPipesAndLinks(t *testing.T) {
	folder{".shared/both.yaml": both}.write(t)
	err := errors.Join(syscall.Mkfifo("pipe.yaml", 0o600), syscall.Mkfifo("kustomization.yaml", 0o600),
		os.Symlink(".shared/both.yaml", "link.yaml"), os.Symlink("gone", "dangling.yaml"), os.Symlink(".", "loop"))
	if err != nil {
		t.Fatal(err)
	}
	repository, err := readFolder()
	wantNotes := []string{
		"Skipped dangling.yaml: no such file or directory", "Skipped pipe.yaml: it is not a regular file",
	}
	if err != nil || !slices.Equal(describe(repository), wantBoth) || !slices.Equal(repository.Notes, wantNotes) {
		t.Errorf("got %v, %q, %v", describe(repository), repository.Notes, err)
	}
	if objects, err := readPaths([]string{"."}, manifest.Patterns{"link.yaml"}); err == nil {
		t.Errorf("a folder with nothing to read gave %v", objects)
	}
}

func TestLinkToAnotherFolderIsNoted(t *testing.T) {
	folder{"apps/web.yaml": certificate, "platform/gateway.yaml": gateway}.write(t)
	if err := os.Symlink("../platform", "apps/base"); err != nil {
		t.Fatal(err)
	}
	got, err := readPaths([]string{"apps"}, nil)
	want := []string{"Skipped apps/base, which is a link to a folder. To read it, add -f apps/base"}
	if err != nil || len(got.objects) != 1 || !slices.Equal(got.Notes, want) {
		t.Errorf("got %v, %q, %v", describe(got), got.Notes, err)
	}
	got, err = readPaths([]string{"apps", "apps/base"}, nil)
	if err != nil || len(got.objects) != 2 || len(got.Notes) != 0 {
		t.Errorf("with the link named, got %v, %q, %v", describe(got), got.Notes, err)
	}
}
