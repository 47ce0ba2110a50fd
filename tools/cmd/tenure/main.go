// Command tenure joins etcd members, and inspects and manages Tenure's services.
package main

import (
	"os"

	"github.com/tenure/tenure/tools/internal/cli"
)

func main() { os.Exit(cli.Main()) }
