// Package release tags the modules of a workspace so that each can be fetched by itself.
//
// "go install" refuses a module that has a replace directive. The libraries have none, so they are
// tagged at HEAD. The other modules are tagged at a release commit, a child of HEAD that is on no
// branch. In that commit, each go.mod requires the tagged versions of the workspace's modules
// instead of replacing them. The branch keeps its replace directives.
package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"
)

type repository string

func (r repository) git(ctx context.Context, input string, args ...string) (string, error) {
	var problem strings.Builder
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", string(r)}, args...)...) //nolint:gosec // The version has been checked.
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &problem
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(problem.String()))
	}
	return strings.TrimSpace(string(output)), nil
}

// Tag creates all the Git tags of a version atomically, and returns them: one for each module, such
// as libs/claim/v0.1.0, followed by one with only the version, such as v0.1.0.
func Tag(ctx context.Context, dir, version string) (tags []string, err error) {
	if major := semver.Major(version); version != semver.Canonical(version) || (major != "v0" && major != "v1") {
		return nil, fmt.Errorf("VERSION is %q, and must be like v0.1.0 or v1.2.0-rc.1; a later major version needs new module paths", version)
	}
	origin := repository(dir)
	if changes, err := origin.git(ctx, "", "status", "--porcelain"); err != nil || changes != "" {
		return nil, errors.Join(err, fmt.Errorf("commit or remove these first:\n%s", changes))
	}
	if taken, _ := origin.git(ctx, "", "tag", "--list", version, "*/"+version); taken != "" {
		return nil, fmt.Errorf("%s has been tagged already: %s", version, strings.Join(strings.Fields(taken), ", "))
	}
	scratch, err := os.MkdirTemp("", "release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	if _, err := origin.git(ctx, "", "clone", "--quiet", "--shared", "--config=core.autocrlf=false", ".", scratch); err != nil {
		return nil, err
	}
	head, err := origin.git(ctx, "", "rev-parse", "HEAD")
	if err != nil {
		return nil, err
	}
	w := &workspace{repository: repository(scratch), version: version}
	releaseCommit, err := w.createReleaseCommit(ctx, origin)
	if err != nil {
		return nil, err
	}

	var refs strings.Builder
	for _, m := range w.modules {
		commit := head
		if m.requiresTags {
			commit = releaseCommit
		}
		tags = append(tags, path.Join(m.dir, version))
		fmt.Fprintf(&refs, "create refs/tags/%s %s\n", path.Join(m.dir, version), commit)
	}
	fmt.Fprintf(&refs, "create refs/tags/%s %s\n", version, releaseCommit)
	_, err = origin.git(ctx, refs.String(), "update-ref", "--stdin")
	return append(tags, version), err
}

// createReleaseCommit creates the release commit in the scratch clone, as the Git user of origin.
// It fetches that commit into origin, and returns its hash.
func (w *workspace) createReleaseCommit(ctx context.Context, origin repository) (commit string, err error) {
	for _, key := range []string{"user.name", "user.email"} {
		if value, err := origin.git(ctx, "", "config", key); err == nil {
			_, _ = w.git(ctx, "", "config", key, value) // If this fails, git commit reports it.
		}
	}
	work, err := w.load()
	if err != nil {
		return "", err
	}
	commitAll := func(flag string) error {
		_, err := w.git(ctx, "", "commit", "--quiet", "--all", "--allow-empty", flag, "--message", "Release "+w.version)
		return err
	}
	if err := commitAll("--no-amend"); err != nil {
		return "", err
	}
	// A module's checksum covers its committed files, including its go.sum. So commit each module's
	// changes before computing its checksum.
	for _, m := range w.modules {
		if err := errors.Join(w.requireTaggedVersions(m), commitAll("--amend"), w.computeChecksums(m)); err != nil {
			return "", fmt.Errorf("%s: %w", m.dir, err)
		}
		// Add a replace directive to go.work, so that the release commit builds even before its
		// tags are published.
		if slices.ContainsFunc(w.modules, func(other *module) bool { return other.needs(m) }) {
			_ = work.AddReplace(m.path(), w.version, "./"+m.dir, "") // AddReplace never fails.
		}
	}
	if err := errors.Join(os.WriteFile(filepath.Join(string(w.repository), "go.work"), modfile.Format(work.Syntax), 0o600), commitAll("--amend")); err != nil {
		return "", err
	}
	if _, err := origin.git(ctx, "", "fetch", "--quiet", "--no-tags", string(w.repository), "HEAD"); err != nil {
		return "", err
	}
	return w.git(ctx, "", "rev-parse", "HEAD")
}
