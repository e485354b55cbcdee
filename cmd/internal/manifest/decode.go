package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// batchBytes is how much text is read before it is decoded.
	batchBytes = 1 << 20
	// perTask is how many documents or items one goroutine decodes.
	perTask = 32
	// largeListBytes is the size from which a YAML List is parsed item by item.
	largeListBytes = 64 << 10
	// itemGroupBytes is how much of such a List shares one parser, which is costly to make.
	itemGroupBytes = 4 << 10
)

var errNoObject = errors.New("it is not a Kubernetes object, which is a mapping with an apiVersion and a kind")

// contents are what some files hold.
type contents struct {
	entries []Entry
	notes   []string
	// sawObject counts objects of unrelated kinds too.
	sawObject bool
}

func (c *contents) add(more contents) {
	c.entries, c.notes = append(c.entries, more.entries...), append(c.notes, more.notes...)
	c.sawObject = c.sawObject || more.sawObject
}

func (c *contents) objects() []client.Object {
	objects := make([]client.Object, len(c.entries))
	for i, entry := range c.entries {
		objects[i] = entry.Object
	}
	return objects
}

type settings struct {
	file      file
	namespace string
	// handwritten files have not been through an API server, so they may have typos and placeholders.
	handwritten bool
	limits      *limits
}

// A decoder collects the objects of one file, or of a part of it.
type decoder struct {
	settings
	contents
}

// each decodes n things in parallel. What they hold, and the first error, come in their own order.
func (d *decoder) each(n int, decode func(d *decoder, i int) error) error {
	tasks := (n + perTask - 1) / perTask
	parts, failures := make([]decoder, tasks), make([]error, tasks)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for task := range tasks {
		parts[task].settings = d.settings
		group.Go(func() error {
			for i := task * perTask; i < min(n, (task+1)*perTask) && failures[task] == nil; i++ {
				failures[task] = decode(&parts[task], i)
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in failures
	for _, part := range parts {
		d.add(part.contents)
	}
	return cmp.Or(failures...)
}

func (d *decoder) stream(input io.Reader) error {
	var batch []fragment
	size, done := 0, 0
	failure := func(i int, document fragment, err error) error {
		if err == nil {
			return nil
		}
		return fmt.Errorf("document %d, which starts at line %d: %w", done+i+1, document.line, err)
	}
	flush := func() error {
		err := d.each(len(batch), func(d *decoder, i int) error { return failure(i, batch[i], d.document(batch[i])) })
		batch, size, done = nil, 0, done+len(batch)
		return err
	}
	for document, err := range documents(input, d.limits) {
		if err != nil {
			return cmp.Or(flush(), failure(0, document, err))
		}
		size += len(document.text)
		if size < batchBytes {
			batch = append(batch, fragment{bytes.Clone(document.text), document.line})
			continue
		}
		batch = append(batch, document)
		if err := flush(); err != nil {
			return err
		}
	}
	return flush()
}

// document decodes the text between two separators: one YAML value, or any number in JSON.
func (d *decoder) document(document fragment) error {
	if d.file.inFolder && d.handwritten && needsYtt(document.text) {
		return errTemplate
	}
	if !startsAsJSON(document.text) {
		return d.yamlDocument(document)
	}
	values, outlines, err := splitJSON(document)
	if err == nil {
		return d.each(len(values), func(d *decoder, i int) error { return d.outlined(values[i], outlines[i]) })
	}
	// JSON with a comment or a trailing comma is still YAML.
	if _, notYAML := parseYAML(document, d.limits); notYAML != nil {
		return err
	}
	return d.yamlDocument(document)
}

func (d *decoder) yamlDocument(document fragment) error {
	if len(document.text) >= largeListBytes && len(document.text) <= d.limits.documentBytes() {
		list := decoder{settings: d.settings}
		isList, err := list.largeList(document)
		// An error may come from a bad split, so parse the whole document instead if it is within the limit.
		if isList && (err == nil || d.limits.checkText(document.text) != nil) {
			d.add(list.contents)
			return err
		}
	}
	roots, err := parseYAML(document, d.limits)
	if err != nil {
		return err
	}
	return d.nodes(roots, document.line, metav1.TypeMeta{})
}

// largeList decodes a YAML List item by item, which takes a fraction of the memory and can use every core.
func (d *decoder) largeList(document fragment) (isList bool, err error) {
	rest, items := splitItems(document)
	itemType, isList := d.listType(rest)
	if !isList || len(items) == 0 {
		return false, nil
	}
	d.sawObject = true
	return true, d.each(len(items), func(d *decoder, i int) error {
		roots, err := parseYAML(items[i], d.limits)
		if err != nil {
			return err
		}
		for _, item := range roots[0].Content {
			if err := d.nodes([]*yaml.Node{item}, items[i].line, itemType); err != nil {
				return fmt.Errorf("the item at line %d: %w", items[i].line+item.Line-1, err)
			}
		}
		return nil
	})
}

func (d *decoder) listType(withoutItems fragment) (itemType metav1.TypeMeta, isList bool) {
	if len(withoutItems.text) >= largeListBytes {
		return itemType, false
	}
	roots, err := parseYAML(withoutItems, d.limits)
	if err != nil || len(roots) != 1 {
		return itemType, false
	}
	v, err := valueOf(roots[0], withoutItems.line)
	if err != nil {
		return itemType, false
	}
	o, err := v.outline(false)
	itemType, isList = o.itemType()
	return itemType, isList && !o.hasItems && err == nil
}

func (d *decoder) nodes(nodes []*yaml.Node, firstLine int, implied metav1.TypeMeta) error {
	for _, node := range nodes {
		v, err := valueOf(node, firstLine)
		if err == nil {
			err = d.value(v, implied)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// value decodes an object or a list. The items of a typed list may leave their type implied.
func (d *decoder) value(v value, implied metav1.TypeMeta) error {
	if string(v.json) == "null" {
		return nil
	}
	o, err := v.outline(false)
	if err != nil {
		return err
	}
	o.APIVersion, o.Kind = cmp.Or(o.APIVersion, implied.APIVersion), cmp.Or(o.Kind, implied.Kind)
	return d.outlined(v, o)
}

func (d *decoder) outlined(v value, o outline) error {
	itemType, isList := o.itemType()
	switch {
	case d.file.inFolder && o.Kind == "" && !o.hasMetadata && !o.hasItems:
		return nil // no manifest, such as a chart's values
	case !o.isMapping:
		return errNoObject
	case o.Kind == "":
		return errors.New("it has no kind")
	case isList && o.hasItems && o.items == nil:
		return errors.New("items must be a list")
	case isList && o.hasItems:
		d.sawObject = true
		return d.each(len(o.items), func(d *decoder, i int) error { return inItem(i, d.value(o.items[i], itemType)) })
	case o.APIVersion == "":
		return fmt.Errorf("the %s has no apiVersion", o.Kind)
	default:
		d.sawObject = true
		return d.object(o.TypeMeta, v)
	}
}

func inItem(i int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("item %d: %w", i+1, err)
}
