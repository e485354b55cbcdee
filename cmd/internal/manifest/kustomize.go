package manifest

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/cmd/internal/cli"
)

func isKustomization(path string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, filepath.Base(path))
}

// withoutKustomize notes that kustomizations are not built, and takes their patches out of the folders' files.
// A patch looks like an object, but is only a part of one.
func (r Reader) withoutKustomize(files []File) (rest []File, notes []string) {
	const listed = 3
	var folders, skipped []string
	patches := sets.New[string]()
	for _, file := range files {
		if isKustomization(file.Path) && !file.Irregular {
			folders = append(folders, filepath.Dir(file.Path))
			patches.Insert(r.patchesOf(file.Path)...)
		}
	}
	for _, file := range files {
		switch {
		case file.InFolder && patches.Has(file.Path):
			if len(declaredKinds(file)) > 0 {
				skipped = append(skipped, file.Path)
			}
		case !file.InFolder || !isKustomization(file.Path):
			rest = append(rest, file)
		}
	}
	if len(folders) > 0 {
		notes = append(notes, fmt.Sprintf("Did not build %s (in %s), so no namespace, prefix or patch was applied. "+
			"To check what is deployed: kustomize build FOLDER | certfence check -f - ...",
			cli.Count(len(folders), "kustomization"), cli.Abridge(folders, listed)))
	}
	for _, path := range skipped {
		notes = append(notes, fmt.Sprintf("Passed over %s, which a kustomization uses as a patch", path))
	}
	return rest, notes
}

// patchesOf gives the files that a kustomization uses as patches. One that cannot be read has none.
func (r Reader) patchesOf(path string) (paths []string) {
	documents, _ := r.Documents(File{Path: path})
	if len(documents) == 0 {
		return nil
	}
	var kustomization struct {
		Patches               []struct{ Path string }
		PatchesStrategicMerge []string
	}
	_ = json.Unmarshal(documents[0].JSON, &kustomization) // the fields that do decode are still of use
	names := kustomization.PatchesStrategicMerge
	for _, patch := range kustomization.Patches {
		names = append(names, patch.Path)
	}
	for _, name := range names {
		paths = append(paths, filepath.Join(filepath.Dir(path), name))
	}
	return paths
}
