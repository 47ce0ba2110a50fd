// Command rename changes the module path and the API group of this copy of the repository. "make
// rename" runs it, and then regenerates the generated files.
package main

import (
	"fmt"
	"os"

	"github.com/tenure/tenure/tools/internal/rename"
)

func main() {
	// Make passes MODULE and GROUP in the environment, so no shell interprets them.
	changed, err := rename.Apply(".", rename.Names{Module: os.Getenv("MODULE"), Group: os.Getenv("GROUP")})
	if err != nil {
		fmt.Fprintf(os.Stderr, "%v\nusage: make rename MODULE=github.com/acme/plane GROUP=plane.acme.io\n", err)
		os.Exit(1)
	}
	fmt.Printf("Changed %d files.\n", changed)
}
