// Command trimcrd removes the descriptions inside the pod and volume claim templates from a
// CRD. With them, the DisaggregatedSet CRD would not fit in the 256 KiB annotation that
// "kubectl apply" writes. "make generate" runs it.
package main

import (
	"fmt"
	"os"
	"slices"

	"sigs.k8s.io/yaml"
)

var templates = []string{"leaderTemplate", "workerTemplate", "volumeClaimTemplates"}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: trimcrd FILE")
		os.Exit(2)
	}
	if err := rewrite(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "trimcrd:", err)
		os.Exit(1)
	}
}

func rewrite(path string) error {
	text, err := os.ReadFile(path) //nolint:gosec // The Makefile names it.
	if err != nil {
		return err
	}
	var crd any
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return err
	}
	trim(crd, false)
	if text, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(path, append([]byte("---\n"), text...), 0o600) //nolint:gosec // The Makefile names it.
}

// trim removes the descriptions below node. A template keeps its own.
func trim(node any, inTemplate bool) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			trim(item, inTemplate)
		}
	case map[string]any:
		for key, value := range node {
			if schema, ok := value.(map[string]any); ok && inTemplate {
				// If it is not a string, it is the schema of a field named "description".
				if _, ok := schema["description"].(string); ok {
					delete(schema, "description")
				}
			}
			trim(value, inTemplate || slices.Contains(templates, key))
		}
	}
}
