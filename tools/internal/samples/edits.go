package samples

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// cuts lists the text to delete from the files that are not removed. If a pattern has a capture
// group, the text of its first group is kept.
var cuts = []struct{ file, pattern string }{
	{"go.work", `(?m)^\t\./e2e\n`},
	{"Makefile", `(?m)^include e2e/e2e\.mk\n`},
	// Clear BASELINE: removing the samples' clients from libs/api is a breaking change, which the
	// API compatibility check would report.
	{"Makefile", `(?m)^(BASELINE +:=).*$`},
	{"tools/internal/cli/root.go", `(?m)^.*a\.sampleCommands\(\).*\n`},
	{"deploy/overlays/production/kustomization.yaml", `(?m)^  - (?:\.\./\.\./(?:tso|scheduling)|path: service-resources\.yaml)\n`},
	{"deploy/components/cert-manager/kustomization.yaml", `(?m)^  - services\.yaml\n`},
	{"tools/internal/backup/restore.go", `(?m)^.*db\.raiseTimestampBounds\(.*\n`},
	{".github/dependabot.yml", `, /e2e\b`},
	{".github/workflows/test.yml", `(?m)^.*make test-adopt\n`},
	{".github/workflows/soak.yml", `(?m)^.*make soak .*\n`},
}

// planEdits returns the new text of each file that stays and must change. A file that the user has
// deleted needs no edit.
func planEdits(tree fs.FS) (map[string]string, error) {
	edited := map[string]string{}
	var failures error
	edit := func(name string, change func(string) string) {
		text, seen := edited[name]
		if !seen {
			content, err := fs.ReadFile(tree, name)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				failures = errors.Join(failures, err)
			}
			text = string(content)
		}
		if changed := change(text); changed != text {
			edited[name] = changed
		}
	}

	for _, cut := range cuts {
		edit(cut.file, func(text string) string { return regexp.MustCompile(cut.pattern).ReplaceAllString(text, "$1") })
	}
	edit("tools/guards.yaml", withoutSampleGuards)
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		pages, _ := fs.Glob(tree, pattern) // The pattern is valid.
		for _, page := range pages {
			edit(page, func(text string) string { return withoutDeadLinks(path.Dir(page), text) })
		}
	}
	return edited, failures
}

var (
	// guardEntry is one item of the YAML list: a line with a dash, and the indented lines after it.
	guardEntry = regexp.MustCompile(`(?m)^- .*\n(?: .*\n)*`)
	guardPath  = regexp.MustCompile(`(?m)^  (?:file|package): (\S+)$`)
	link       = regexp.MustCompile(`!?\[([^\]]*)\]\(([^)#]+)[^)]*\)`)
)

// withoutSampleGuards returns the text of tools/guards.yaml without the entries whose source file
// or test package is removed.
func withoutSampleGuards(list string) string {
	return guardEntry.ReplaceAllStringFunc(list, func(entry string) string {
		for _, match := range guardPath.FindAllStringSubmatch(entry, -1) {
			if isRemoved(match[1]) {
				return ""
			}
		}
		return entry
	})
}

// withoutDeadLinks turns a page's links to deleted files into plain text, and drops deleted images.
func withoutDeadLinks(dir, page string) string {
	return link.ReplaceAllStringFunc(page, func(whole string) string {
		match := link.FindStringSubmatch(whole)
		switch text, target := match[1], match[2]; {
		case !isRemoved(path.Join(dir, target)):
			return whole
		case strings.HasPrefix(whole, "!"):
			return ""
		default:
			return text
		}
	})
}
