// Command rename gives this copy of the repository its own names. "make rename" runs it, and
// then regenerates what is generated.
package main

import (
	"fmt"
	"os"

	"github.com/tenure/tenure/tools/internal/rename"
)

func main() {
	// Make passes these on as they were typed, with no shell between.
	changed, err := rename.Apply(".", rename.Names{Module: os.Getenv("MODULE"), Group: os.Getenv("GROUP")})
	if err != nil {
		fmt.Fprintf(os.Stderr, "%v\nusage: make rename MODULE=github.com/acme/plane GROUP=plane.acme.io\n", err)
		os.Exit(1)
	}
	fmt.Printf("Changed %d files.\n", changed)
}
