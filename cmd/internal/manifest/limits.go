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

	maxListDepth = 8

	// bytesPerValue is how much of the limit one value uses up. Parsed, it takes several times that.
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

// A parser reads one file, within limits that keep it from exhausting memory.
type parser struct {
	mib int
	// documents counts the file's documents and items, and expanded the bytes that its aliases have added.
	documents, expanded atomic.Int64
}

const (
	orRaise   = ", or raise --" + limitFlag
	splitYAML = `use JSON ("kubectl get -o json"), split it into documents with ---` + orRaise
)

func (p *parser) maxValues() int { return p.mib << 20 / bytesPerValue }

func (p *parser) tooLarge() error {
	return fmt.Errorf("it is larger than the limit of %d MiB for one YAML document; %s", p.mib, splitYAML)
}

// count adds a document or an item to those of the file.
func (p *parser) count() error {
	if p.documents.Add(1) > int64(p.maxValues()) {
		return fmt.Errorf("the file has more than the limit of %d documents and items; split it"+orRaise, p.maxValues())
	}
	return nil
}

// checkValues bounds the values in YAML or JSON before it is parsed. Each needs a line, a comma or an indicator.
func (p *parser) checkValues(text []byte) error {
	count := func(mark string) int { return bytes.Count(text, []byte(mark)) }
	if 2*len(text) > p.maxValues() &&
		2*(count("\n")+count(",")+count("? "))+count("- ")+count("[")+count("{") > p.maxValues() {
		return fmt.Errorf("it has too many values to parse at once: the limit of %d MiB allows about %d; split it"+orRaise,
			p.mib, p.maxValues())
	}
	return nil
}

// checkAliases refuses YAML whose aliases would expand it too far. The converter counts values, but not their size.
func (p *parser) checkAliases(text []byte) error {
	var root yaml.Node
	if !mentions(text, "&") || !mentions(text, "*") || yaml.Unmarshal(text, &root) != nil {
		return nil //nolint:nilerr // the converter reports bad syntax
	}
	e := expansion{sizes: map[*yaml.Node]int64{}}
	e.size(&root)
	excess, allowed := e.added-int64(min(freeExpansion*len(text), p.mib<<20)), int64(p.mib<<20/aliasShare)
	if excess > 0 && p.expanded.Add(excess) > allowed {
		return fmt.Errorf("its YAML aliases expand the file by more than the limit of %g MiB; write the values out"+orRaise,
			float64(allowed)/(1<<20))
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
