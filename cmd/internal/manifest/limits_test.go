package manifest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withNames is a Certificate with these names in flow style.
func withNames(names string) string {
	return strings.Replace(certificate, "shop.example.com", names, 1)
}

const emptyList = `{"kind": "List"}`

func TestNestedLists(t *testing.T) {
	for depth, want := range map[int]string{8: "<nil>", 9: "nested deeper than the limit of 8", 4000: "nested deeper than the limit of 8"} {
		nested := strings.Repeat(`{"kind": "List", "items": [`, depth) + gatewayJSON + strings.Repeat("]}", depth)
		for _, text := range []string{nested, "# YAML\n" + nested} {
			if _, err := read(text); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%d deep: got %v", depth, err)
			}
		}
	}
}

func TestDocumentLimit(t *testing.T) {
	long := strings.Repeat("x", 1<<10)
	for name, tt := range map[string]struct{ text, want string }{
		"a large document": {
			certificate + "#" + strings.Repeat(long, 1<<10),
			`standard input: document 1, at line 1: it is larger than the limit of 1 MiB for one YAML document; ` +
				`use JSON ("kubectl get -o json"), split it into documents with ---, or raise --max-document-mib`,
		},
		"a large List": {"kind: List\nitems:\n" + strings.Repeat(asItem(withNames(long), ""), 1<<10), "larger than the limit of 1 MiB"},
		"many values":  {withNames(strings.Repeat("a,", 20_000)), "too many values to parse at once: the limit of 1 MiB allows about 32768"},
		"many values in JSON": {
			strings.Replace(gatewayJSON, "}}", `}, "spec": {"listeners": [`+strings.Repeat("{},", 20_000)+"{}]}}", 1), "too many values to parse at once",
		},
		"many JSON objects": {strings.Repeat(emptyList, 40_000), "the file has more than the limit of 32768 documents and items; split it, or raise"},
		"many JSON items":   {`{"kind": "List", "items": [` + strings.Repeat("null,", 40_000) + emptyList + "]}", "limit of 32768 documents and items"},
		"many YAML items":   {"kind: List\nitems:\n" + strings.Repeat("- null\n", 40_000) + "- kind: List", "limit of 32768 documents and items"},
		"many documents":    {strings.Repeat("kind: List\n---\n", 40_000), "limit of 32768 documents and items"},
		"a long string, aliased": {
			withNames("&a " + long + strings.Repeat(", *a", 200)),
			"its YAML aliases expand the file by more than the limit of 0.125 MiB; write the values out, or raise --max-document-mib",
		},
		"aliases spread over documents": {strings.Repeat("---\n"+withNames("&a "+long+strings.Repeat(", *a", 50)), 5), "aliases expand"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Reader{Stdin: strings.NewReader(tt.text), MaxDocumentMiB: 1}.Read(Stdin)
			if err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("got %v, want %s", err, tt.want)
			}
			if _, err := (Reader{Stdin: strings.NewReader(tt.text), MaxDocumentMiB: 4}).Read(Stdin); err != nil {
				t.Errorf("with the limit raised: %v", err)
			}
		})
	}
}

func TestEndlessAliases(t *testing.T) {
	laughs := certificate + "a0: &a0 [x]\n"
	for i := range 80 {
		laughs += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	for _, text := range []string{laughs, certificate + "a: &a [*a]\n", certificate + "a: &a {<<: *a}\n"} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), "aliases expand") {
			t.Errorf("got %v", err)
		}
	}
}

func TestWhatTheLimitLeavesAlone(t *testing.T) {
	long := strings.Repeat("x", 1<<10)
	for name, text := range map[string]string{
		"large JSON":              `{"kind": "List", "items": [` + strings.Repeat(gatewayJSON+strings.Repeat(" ", 2<<10)+",", 1<<10) + "null]}",
		"many documents":          strings.Repeat("---\n"+withNames("&a "+long+", *a"), 2<<10),
		"many values in one List": "kind: List\nitems:\n" + strings.Repeat(asItem(withNames(strings.Repeat("a,", 200)), ""), 500),
	} {
		if _, err := (Reader{Stdin: strings.NewReader(text), MaxDocumentMiB: 1}).Read(Stdin); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRefusalLeavesTheRestUnread(t *testing.T) {
	input := strings.NewReader("kind: List\nitems:\n" + strings.Repeat("- {}\n", 2<<20))
	_, err := Reader{Stdin: input, MaxDocumentMiB: 1}.Read(Stdin)
	if read, _ := input.Seek(0, io.SeekCurrent); err == nil || read > 2<<20 {
		t.Errorf("got %v after %d bytes", err, read)
	}
}

func TestFileLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sparse.yaml")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, maxFileMiB<<20+1); err != nil {
		t.Fatal(err)
	}
	const want = "sparse.yaml: it is larger than the limit of 512 MiB"
	if _, err := (Reader{}).Read(path); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("a file: got %v", err)
	}
	if _, err := (Reader{Stdin: strings.NewReader(strings.Repeat("#", 1<<20+1))}).Text(Stdin, 1); err == nil {
		t.Error("a stream past the limit was cut short in silence")
	}
}
