package tutorials_test

import (
	"bufio"
	"go/format"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	module   = "github.com/tenure/tenure"
	checkout = "../../.."
)

var (
	// codeBlock captures the language and the content of a fenced block.
	codeBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	// varying matches the parts of a line of output that differ from run to run.
	varying = regexp.MustCompile(`^[\d/]+ [\d:]+ |(token.|invoice |uid )[\da-f-]+|(wait=)[1-9]\S*`)
)

// A page is a tutorial that a test is following.
type page struct {
	*testing.T
	bin      string   // the folder of the built programs
	env      []string // what points the programs at the test's own server
	commands []string // the lines of the "sh" blocks
	outputs  []string // the "text" blocks that the test has not yet expected
}

// openPage reads a library's tutorial, and builds its program under the given name.
func openPage(t *testing.T, library, program string) *page {
	t.Helper()
	p := &page{T: t, bin: t.TempDir()}
	text, err := fs.ReadFile(os.DirFS(checkout), "docs/start/"+library+".md")
	p.must(err)
	blocks := map[string][]string{}
	for _, match := range codeBlock.FindAllStringSubmatch(string(text), -1) {
		blocks[match[1]] = append(blocks[match[1]], match[2])
	}
	p.commands, p.outputs = strings.Split(strings.Join(blocks["sh"], ""), "\n"), blocks["text"]
	t.Cleanup(func() {
		if !t.Failed() && len(p.outputs) > 0 {
			t.Errorf("the page shows output that the test does not check:\n%s", p.outputs[0])
		}
	})
	p.says("go get " + module + "/libs/" + library)
	p.says("go mod init example.com/" + program)

	if len(blocks["go"]) != 1 {
		t.Fatalf("the page has %d blocks of Go, want one whole program", len(blocks["go"]))
	}
	source, file := []byte(blocks["go"][0]), filepath.Join(t.TempDir(), "main.go")
	p.must(os.WriteFile(file, source, 0o600))
	p.build(program, file)
	if formatted, err := format.Source(source); err != nil || !slices.Equal(formatted, source) {
		t.Error("the page's program is not formatted as gofmt would")
	}
	return p
}

func (p *page) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// build compiles a file or a package in the checkout's workspace. It uses the race detector if
// the tests do, so that the dependencies are already in the build cache.
func (p *page) build(program, source string) {
	p.Helper()
	args := []string{"build", "-ldflags=-w", "-o", filepath.Join(p.bin, program)}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	cmd := exec.CommandContext(p.Context(), "go", append(args, source)...) //nolint:gosec // The test's own arguments.
	cmd.Dir = checkout
	if output, err := cmd.CombinedOutput(); err != nil {
		p.Fatalf("build %s: %v\n%s", program, err, output)
	}
}

// says fails unless the page tells the reader to type the command. A test calls it where it does
// the same thing in Go, so that the page cannot change without the test.
func (p *page) says(command string) {
	p.Helper()
	if !slices.Contains(p.commands, command) {
		p.Fatalf("the page does not have the command: %s", command)
	}
}

// A terminal is a running program, and what it has printed.
type terminal struct {
	page    *page
	command string
	process *os.Process
	lines   chan string // closed when the program exits
	seen    []string    // the lines that were taken from the channel
}

// run starts one of the page's commands, "./PROGRAM ARGS" or "go run PACKAGE ARGS". The program
// is killed at the end of the test.
func (p *page) run(command string) *terminal {
	p.Helper()
	p.says(command)
	args := strings.Fields(command)
	if args[0] == "go" {
		args = args[2:]
		p.build(filepath.Base(args[0]), args[0])
	}
	cmd := exec.CommandContext(p.Context(), filepath.Join(p.bin, filepath.Base(args[0])), args[1:]...) //nolint:gosec // The test's own command.
	cmd.Env = slices.Concat(os.Environ(), p.env, []string{"GORACE=halt_on_error=1"})
	output, err := cmd.StdoutPipe()
	p.must(err)
	cmd.Stderr = cmd.Stdout
	p.must(cmd.Start())

	// The buffer is far larger than a tutorial's output, so the program never waits for the test.
	term := &terminal{page: p, command: command, process: cmd.Process, lines: make(chan string, 10_000)}
	go func() {
		defer close(term.lines)
		for scanner := bufio.NewScanner(output); scanner.Scan(); {
			term.lines <- scanner.Text()
		}
	}()
	p.Cleanup(func() {
		for line := range term.lines {
			term.seen = append(term.seen, line)
		}
		_ = cmd.Wait() // It reports that the program was killed.
		p.Logf("%s printed:\n%s", command, strings.Join(term.seen, "\n"))
	})
	return term
}

// showsNextOutput waits for the lines of the page's next "text" block, in their order.
func (t *terminal) showsNextOutput() {
	p := t.page
	p.Helper()
	if len(p.outputs) == 0 {
		p.Fatal("the test expects more output than the page shows")
	}
	for line := range strings.Lines(p.outputs[0]) {
		t.shows(strings.TrimSpace(line))
	}
	p.outputs = p.outputs[1:]
}

// shows waits for a line that differs from want only in times, tokens and the like. If want
// ends in "...", the rest of the line is ignored.
func (t *terminal) shows(want string) {
	t.page.Helper()
	start, shortened := strings.CutSuffix(withoutVarying(want), "...")
	for timeout := time.After(time.Minute); ; {
		select {
		case line, running := <-t.lines:
			if !running {
				t.page.Fatalf("%s exited without printing: %s", t.command, want)
			}
			t.seen = append(t.seen, line)
			if rest, ok := strings.CutPrefix(withoutVarying(line), start); ok && (rest == "" || shortened) {
				return
			}
		case <-timeout:
			t.page.Fatalf("%s did not print: %s", t.command, want)
		}
	}
}

func withoutVarying(line string) string { return varying.ReplaceAllString(line, "$1$2") }

// skipOutput passes over what the program has printed so far, so that only later lines match.
func (t *terminal) skipOutput() {
	for len(t.lines) > 0 {
		t.seen = append(t.seen, <-t.lines)
	}
}

func (t *terminal) signal(signal os.Signal) {
	t.page.Helper()
	t.page.must(t.process.Signal(signal))
}
