package demo

import (
	"fmt"
	"os"

	"golang.org/x/term"
)

func heading(text string) { fmt.Fprintf(os.Stderr, "\n%s\n", text) }

// step runs do, and prints the step's name with the summary that do returns. On a terminal, it shows
// the name while do runs and then rewrites the line.
func step(name string, do func() (summary string)) {
	const width = 23
	done, failed := "ok  ", "FAIL"
	if term.IsTerminal(int(os.Stderr.Fd())) {
		fmt.Fprintf(os.Stderr, " • %s ...", name)
		done, failed = "\r\x1b[K \x1b[32m✓\x1b[0m", "\r\x1b[K \x1b[31m✗\x1b[0m"
	}
	// If do fails its scope, it does not return.
	line := failed + " " + name
	defer func() { fmt.Fprintln(os.Stderr, line) }()
	line = fmt.Sprintf("%s %-*s %s", done, width, name, do())
}
