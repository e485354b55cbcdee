// Image assembles certfence's container image from static binaries, with no container engine.
// It has the same files, user and entry point as the one that the Dockerfile builds. "make image" runs it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

const usage = "usage: image -name NAME [-archive FILE] [-push] OS/ARCH=BINARY [OS/ARCH=BINARY ...]"

type options struct {
	name, license, archive string
	push                   bool
	// binaries are each OS/ARCH=PATH.
	binaries []string
}

func main() {
	log.SetFlags(0)
	var o options
	flag.StringVar(&o.name, "name", "", "the image's `REPOSITORY:TAG`")
	flag.StringVar(&o.license, "license", "LICENSE", "the licence's `file`")
	flag.StringVar(&o.archive, "archive", "", "write an OCI archive to this `file`")
	flag.BoolVar(&o.push, "push", false, "push the image, with the credentials that docker or podman has stored")
	flag.Parse()
	o.binaries = flag.Args()
	digest, err := run(o)
	if err != nil {
		log.Fatal("image: ", err)
	}
	fmt.Printf("%s@%s\n", o.name, digest)
}

func run(o options) (v1.Hash, error) {
	if len(o.binaries) == 0 || (o.archive == "" && !o.push) {
		return v1.Hash{}, errors.New(usage)
	}
	// A name with no registry would go to Docker Hub unasked.
	tag, err := name.NewTag(o.name, name.WithDefaultRegistry(""))
	if err != nil {
		return v1.Hash{}, err
	}
	if o.push && tag.RegistryStr() == "" {
		return v1.Hash{}, fmt.Errorf("%s names no registry to push to; set IMAGE=REGISTRY/%[1]s", o.name)
	}
	license, err := os.ReadFile(o.license)
	if err != nil {
		return v1.Hash{}, err
	}
	index, err := assemble(o.binaries, license)
	if err != nil {
		return v1.Hash{}, err
	}
	if o.archive != "" {
		if err := writeArchive(o.archive, tag, index); err != nil {
			return v1.Hash{}, fmt.Errorf("writing %s: %w", o.archive, err)
		}
	}
	if o.push {
		if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return v1.Hash{}, fmt.Errorf("pushing %s: %w", tag, err)
		}
	}
	return index.Digest()
}
