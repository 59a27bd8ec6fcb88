// Drawbridge gives LLM clients permission-gated access to databases. Without arguments it opens its window, and
// with any it is a command line.
package main

import (
	"os"

	"drawbridge/backend/cli"
)

// version is stamped at link time, with -ldflags "-X main.version=...".
var version = "dev"

func main() {
	if len(os.Args) > 1 {
		os.Exit(cli.Run(os.Args[1:], version))
	}
	os.Exit(cli.Report(runWindow()))
}
