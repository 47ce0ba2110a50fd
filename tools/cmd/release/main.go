// Command release tags every module of the workspace. "make release" runs it. It pushes nothing.
package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/tenure/tenure/tools/internal/release"
)

func main() {
	tags, err := release.Tag(context.Background(), ".", os.Getenv("VERSION"))
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
	// GitHub starts no workflow when more than three tags are pushed at once. So the last tag, the
	// plain version, gets a push of its own.
	last := len(tags) - 1
	fmt.Printf("Tagged. To publish:\n\n  git push --atomic origin %s\n  git push origin %s\n", strings.Join(tags[:last], " "), tags[last])
}
