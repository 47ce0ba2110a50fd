// Command remove-samples deletes the sample services and everything that demonstrates them, and
// then this command too. "make remove-samples" runs it.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/tenure/tenure/tools/internal/samples"
)

func main() {
	if err := samples.Remove(context.Background(), "."); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println("Removed the samples. README.md and docs still mention them: rewrite those for your project.")
}
