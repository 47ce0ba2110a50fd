// Command add-service copies services/example under a new name. "make add-service" runs it, and
// then generates the protobuf code.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/tenure/tenure/tools/internal/newservice"
)

func main() {
	// Make passes NAME in the environment, so no shell interprets it.
	written, err := newservice.Add(".", os.Getenv("NAME"))
	if err != nil {
		fmt.Fprintf(os.Stderr, "%v\nusage: make add-service NAME=billing\n", err)
		os.Exit(1)
	}
	fmt.Printf("Wrote:\n  %s\nNext, describe your calls in the .proto file, and run make generate.\n", strings.Join(written, "\n  "))
}
