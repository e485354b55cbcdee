// Record writes the API of the module in the working directory to standard output, for "apidiff -m".
//
// It differs from "apidiff -m -w" in leaving out internal packages and source positions, so that
// the file is small enough to commit and names no folder of the machine that made it.
package main

import (
	"archive/zip"
	"errors"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

func main() {
	if err := record(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func record(out io.Writer) error {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}, "./...")
	if err != nil {
		return err
	}
	if packages.PrintErrors(loaded) > 0 || len(loaded) == 0 {
		return errors.New("the module does not build")
	}
	archive := zip.NewWriter(out)
	entry, err := archive.Create("module")
	if err != nil {
		return err
	}
	if _, err := io.WriteString(entry, loaded[0].Module.Path); err != nil {
		return err
	}
	for _, p := range loaded {
		if p.Name == "main" || slices.Contains(strings.Split(p.PkgPath, "/"), "internal") {
			continue
		}
		entry, err := archive.Create(p.PkgPath + ".x")
		if err != nil {
			return err
		}
		if err := gcexportdata.Write(entry, nil, p.Types); err != nil {
			return err
		}
	}
	return archive.Close()
}
