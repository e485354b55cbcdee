package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
)

const (
	maxFileMiB         = 512
	defaultDocumentMiB = 16
	limitFlag          = "max-document-mib"

	// bytesPerValue is how much of the limit one YAML value uses up. Parsed, it takes about five times that.
	bytesPerValue = 32
	// freeExpansion is how many times its own size a document's aliases may add without being counted.
	freeExpansion = 10
	// aliasShare is the part of the limit that aliases may add to a whole file beyond that.
	aliasShare = 8
)

// AddLimitFlag adds the flag that sets a Reader's MaxDocumentMiB.
func AddLimitFlag(cmd *cobra.Command, mib *int) {
	*mib = defaultDocumentMiB
	cmd.Flags().Var((*limitValue)(mib), limitFlag, "largest YAML document to parse, in MiB; more needs more memory")
}

type limitValue int

func (v *limitValue) String() string { return strconv.Itoa(int(*v)) }

func (*limitValue) Type() string { return "size" }

func (v *limitValue) Set(text string) error {
	mib, err := strconv.ParseUint(text, 10, 16)
	if err != nil || mib == 0 {
		return errors.New("give a whole number of MiB from 1 to 65535")
	}
	*v = limitValue(mib)
	return nil
}

// limits keep the YAML of one file from exhausting memory.
type limits struct {
	documentMiB int
	// expanded counts the bytes that the file's aliases have added.
	expanded atomic.Int64
}

// A limitError refuses a document for its size, not for its syntax.
type limitError struct{ problem, remedy string }

func (e limitError) Error() string {
	return fmt.Sprintf("%s; %s, or raise --%s", e.problem, e.remedy, limitFlag)
}

const splitRemedy = `use JSON ("kubectl get -o json"), split it into documents with ---`

func (l *limits) documentBytes() int { return l.documentMiB << 20 }

func (l *limits) tooLarge() error {
	problem := fmt.Sprintf("it is larger than the limit of %d MiB for one YAML document", l.documentMiB)
	return limitError{problem, splitRemedy}
}

// checkText bounds the values in YAML before it is parsed. Each needs a line, a comma or an indicator.
func (l *limits) checkText(text []byte) error {
	if len(text) > l.documentBytes() {
		return l.tooLarge()
	}
	most := l.documentBytes() / bytesPerValue
	if 2*len(text) <= most {
		return nil
	}
	count := func(mark string) int { return bytes.Count(text, []byte(mark)) }
	entries := max(count("\n"), count("\r")) + count(",") + count("? ")
	if 2*entries+count("- ")+count("[")+count("{") > most {
		problem := fmt.Sprintf("it has too many values to parse at once: the limit of %d MiB allows about %d",
			l.documentMiB, most)
		return limitError{problem, splitRemedy}
	}
	return nil
}

// checkAliases refuses a parsed document whose aliases would expand it too far.
func (l *limits) checkAliases(root *yaml.Node, text []byte) error {
	if !bytes.Contains(text, []byte("&")) {
		return nil
	}
	e := expansion{sizes: map[*yaml.Node]int64{}}
	e.size(root)
	free, allowed := min(freeExpansion*len(text), l.documentBytes()), l.documentBytes()/aliasShare
	excess := e.added - int64(free)
	if excess <= 0 {
		return nil
	}
	expanded := l.expanded.Add(excess)
	if expanded > int64(allowed) {
		return limitError{
			fmt.Sprintf("its YAML aliases expand the file by more than the limit of %g MiB", float64(allowed)/(1<<20)),
			"write the values out",
		}
	}
	return nil
}

// endless is past any limit. Sizes stop there, so that sums cannot overflow.
const endless = 1 << 40

// An expansion measures what aliases add, without expanding them.
type expansion struct {
	sizes map[*yaml.Node]int64 // of anchors
	added int64
}

func (e *expansion) size(node *yaml.Node) int64 {
	if node.Kind == yaml.AliasNode {
		e.added = min(e.added+e.sizes[node.Alias], endless)
		return e.sizes[node.Alias]
	}
	if node.Anchor != "" {
		e.sizes[node] = endless // an alias inside its own anchor would expand for ever
	}
	size := int64(bytesPerValue + len(node.Value))
	for _, child := range node.Content {
		size = min(size+e.size(child), endless)
	}
	if node.Anchor != "" {
		e.sizes[node] = size
	}
	return size
}
