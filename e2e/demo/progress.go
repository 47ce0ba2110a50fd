package demo

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

// progress shows steps: rewritten in place on a terminal, as plain lines elsewhere.
type progress struct {
	out      io.Writer
	terminal bool
}

func newProgress() progress {
	return progress{out: os.Stderr, terminal: term.IsTerminal(int(os.Stderr.Fd()))}
}

func (p progress) heading(text string) { fmt.Fprintf(p.out, "\n%s\n", text) }

// step runs do, and shows what it has to say.
func (p progress) step(name string, do func() (string, error)) error {
	const width = 23
	done, failed := "ok  ", "FAIL"
	if p.terminal {
		fmt.Fprintf(p.out, " • %s ...", name)
		done, failed = "\r\x1b[K \x1b[32m✓\x1b[0m", "\r\x1b[K \x1b[31m✗\x1b[0m"
	}
	result, err := do()
	if err != nil {
		fmt.Fprintf(p.out, "%s %s\n", failed, name)
		return err
	}
	fmt.Fprintf(p.out, "%s %-*s %s\n", done, width, name, result)
	return nil
}
