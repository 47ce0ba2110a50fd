package member

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/google/renameio/v2"
	"sigs.k8s.io/yaml"
)

// A Format is a way to write etcd's settings.
type Format string

// The formats.
const (
	Env   Format = "env"
	Flags Format = "flags"
	Pod   Format = "pod"
	JSON  Format = "json"
)

// External is an etcd that something else starts, such as systemd or the kubelet. Tenure only
// writes its settings.
type External struct {
	Settings *Settings
	Format   Format
	Image    string // for Pod
	// File is replaced atomically. If File is empty, the settings are written to Out.
	File string
	Out  io.Writer
}

// Start writes the settings.
func (e *External) Start(_ context.Context, initialCluster string) error {
	text, err := e.render(initialCluster)
	if err != nil {
		return err
	}
	if e.File != "" {
		return renameio.WriteFile(e.File, text, 0o644)
	}
	_, err = e.Out.Write(text)
	return err
}

// Exited returns nil: there is no process to observe.
func (*External) Exited() error { return nil }

// Stop does nothing. etcd stops by itself when its member is removed.
func (*External) Stop() {}

var (
	needsNoQuotes = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
	// Within double quotes, sh and systemd's EnvironmentFile agree on these escapes.
	escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
)

func quote(text string) string {
	if needsNoQuotes.MatchString(text) {
		return text
	}
	return `"` + escaper.Replace(text) + `"`
}

func (e *External) render(initialCluster string) ([]byte, error) {
	var text []byte
	switch e.Format {
	case Env:
		for _, f := range e.Settings.flags(initialCluster) {
			text = fmt.Appendf(text, "ETCD_%s=%s\n", strings.ToUpper(strings.ReplaceAll(f.name, "-", "_")), quote(f.value))
		}
	case Flags:
		args := e.Settings.args(initialCluster)
		for i, arg := range args {
			// Single quotes, because an interactive shell expands ! within double ones.
			if !needsNoQuotes.MatchString(arg) {
				args[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
			}
		}
		text = fmt.Appendln(text, strings.Join(args, " "))
	case JSON:
		values := map[string]string{}
		for _, f := range e.Settings.flags(initialCluster) {
			values[f.name] = f.value
		}
		text, err := json.MarshalIndent(values, "", "  ")
		return append(text, '\n'), err
	case Pod:
		text, err := yaml.Marshal(e.pod(initialCluster))
		return append([]byte("---\n"), text...), err
	}
	return text, nil
}
