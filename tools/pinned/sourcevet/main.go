// Sourcevet runs the checks of "go vet" without compiling anything: it type-checks the dependencies
// from their source. For a GOOS that nothing has been built for, that takes a fraction of the time.
package main

import (
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/suite/vet"
)

func main() { multichecker.Main(vet.Suite...) }
