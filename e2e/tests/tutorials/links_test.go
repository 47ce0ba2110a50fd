package tutorials_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	inlineCode = regexp.MustCompile("`[^`]*`")
	// linkTarget captures the target of "[text](target)", or of a line "[label]: target".
	linkTarget = regexp.MustCompile(`(?m)(?:\]\(|^\[[^\]]+\]: +)([^)\s]+)`)
	heading    = regexp.MustCompile(`(?m)^#{1,6} +(.*\S)`)
	// notInAnchor matches what GitHub drops from a heading: link targets and punctuation.
	notInAnchor = regexp.MustCompile(`\]\([^)]*\)|[^\pL\pN _-]`)
)

func TestEveryRelativeLinkInTheManualResolves(t *testing.T) {
	files, pages := os.DirFS(checkout), []string{"README.md"}
	err := fs.WalkDir(files, "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			pages = append(pages, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range pages {
		for _, target := range brokenLinks(t, files, name) {
			t.Errorf("%s links to %s, which does not exist", name, target)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"main.go":   {},
		"docs/b.md": {Data: []byte("# 1. The `Run` [call](a.md)\n## Twice\n## Twice\n```sh\n# comment\n```\n")},
		"docs/a.md": {Data: []byte("# Top\n" +
			"[good](../main.go) [good](#top) [good](b.md#1-the-run-call) [good](b.md#twice-1) [good](../docs/)\n" +
			"[external](https://example.com/x) `code[0](x)`\n```go\ncode[0](y)\n```\n" +
			"[bad](c.md) [`bad`](#bottom) ![bad](a.svg) [bad](b.md#comment) [bad](../../main.go)\n[bad]: d.md\n")},
	}
	want := []string{"c.md", "#bottom", "a.svg", "b.md#comment", "../../main.go", "d.md"}
	if got := brokenLinks(t, files, "docs/a.md"); !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

// brokenLinks returns the relative links on a page whose file or heading does not exist.
func brokenLinks(t *testing.T, files fs.FS, name string) (broken []string) {
	t.Helper()
	for _, match := range linkTarget.FindAllStringSubmatch(inlineCode.ReplaceAllString(prose(t, files, name), ""), -1) {
		link, err := url.Parse(match[1])
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if link.IsAbs() {
			continue
		}
		file := name
		if link.Path != "" {
			file = path.Join(path.Dir(name), link.Path)
		}
		_, err = fs.Stat(files, file)
		if err != nil || (link.Fragment != "" && !slices.Contains(anchors(prose(t, files, file)), link.Fragment)) {
			broken = append(broken, match[1])
		}
	}
	return broken
}

// prose returns a page without its code blocks.
func prose(t *testing.T, files fs.FS, name string) string {
	t.Helper()
	text, err := fs.ReadFile(files, name)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlock.ReplaceAllString(string(text), "")
}

// anchors returns the anchors that GitHub gives to the headings. It numbers a repeated one.
func anchors(text string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		base := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		anchor := base
		for n := 1; slices.Contains(all, anchor); n++ {
			anchor = fmt.Sprintf("%s-%d", base, n)
		}
		all = append(all, anchor)
	}
	return all
}
