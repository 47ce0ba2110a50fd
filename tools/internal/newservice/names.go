package newservice

import (
	"fmt"
	"go/token"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/tenure/tenure/libs/api/hostkeys"
)

// names are the spellings of one service's name.
type names struct {
	service   string // rate-limiter: the program, its image, its etcd keys and its Kubernetes objects
	goPackage string // ratelimiter: also the protobuf package
	goType    string // RateLimiter
}

// maxNameLength leaves room for the suffixes that Kubernetes appends to a StatefulSet's name in the
// labels of its pods.
const maxNameLength = 40

var validName = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z][a-z0-9]*)*$`)

// reserved lists the names that a service cannot have: they are special to Go or to the
// repository's layout.
var reserved = []string{"documentation", "init", "main", "testdata", "vendor", "cmd"}

// namesFor returns the spellings of a service's name. It fails if the name is invalid or reserved,
// or if a package, program or manifest folder in the checkout already uses it.
func namesFor(tree fs.FS, name string) (names, error) {
	if !validName.MatchString(name) || len(name) > maxNameLength {
		return names{}, fmt.Errorf("NAME %q must be lower-case words joined by hyphens, such as rate-limiter, of at most %d characters", name, maxNameLength)
	}
	n := names{service: name}
	for word := range strings.SplitSeq(name, "-") {
		n.goPackage += word
		n.goType += strings.ToUpper(word[:1]) + word[1:]
	}
	if token.IsKeyword(n.goPackage) || slices.Contains(reserved, n.goPackage) || hostkeys.ValidateService(n.goPackage) != nil {
		return names{}, fmt.Errorf("NAME %q is reserved", name)
	}
	for _, pattern := range []string{"services/" + n.goPackage, "deploy/" + name, "*/cmd/" + name} {
		if taken, _ := fs.Glob(tree, pattern); len(taken) > 0 { // The pattern is valid.
			return names{}, fmt.Errorf("NAME %q is taken: %s exists", name, taken[0])
		}
	}
	return n, nil
}
