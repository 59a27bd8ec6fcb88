// Command bench measures Drawbridge beside DBHub and MCP Toolbox, or with -wide at scale. It starts its own
// throwaway database servers, checks every answer, and prints Markdown tables. It runs on Linux.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"drawbridge/backend/testkit/testdb"
)

const (
	postgres = "PostgreSQL"
	mariadb  = "MariaDB"
	sqlite   = "SQLite"
)

// run is one run's settings, and what it has to clean up. It stands in for the test that testdb expects.
type run struct {
	testing.TB
	binary, desktop, peers string
	engines                []string
	quick                  bool
	only                   *regexp.Regexp
	dir                    string

	mu       sync.Mutex
	cleanups []func()
}

func main() {
	r := &run{}
	flag.StringVar(&r.binary, "binary", "./drawbridge", "the headless build")
	flag.StringVar(&r.desktop, "desktop", "", "with -wide, a desktop build whose --cli is measured too")
	flag.StringVar(&r.peers, "peers", "", "the folder whose node_modules holds the peers")
	flag.BoolVar(&r.quick, "quick", false, "try the harness with few calls and small data; the figures mean little")
	wide := flag.Bool("wide", false, "measure Drawbridge alone, at scale")
	engines := flag.String("engines", "postgresql,mariadb,sqlite", "the engines to run")
	only := flag.String("only", "", "with -wide, a pattern for the parts to run: "+partNames())
	flag.Parse()
	debug.SetGCPercent(400) // this process shares the cores with what it measures

	r.engines = slices.DeleteFunc([]string{postgres, mariadb, sqlite}, func(name string) bool {
		return !strings.Contains(*engines, strings.ToLower(name))
	})
	var err error
	r.only, err = regexp.Compile(*only)
	r.must(err)
	r.binary, err = filepath.Abs(r.binary)
	r.must(err)
	r.dir, err = os.MkdirTemp("", "drawbridge-bench-")
	r.must(err)
	r.Cleanup(func() { _ = os.RemoveAll(r.dir) })
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() { r.Fatal(<-signals) }()

	started := time.Now()
	processor := procField("/proc/cpuinfo", "model name")
	version := r.output(exec.Command(r.binary, "--version"))
	fmt.Printf("%s, %d cores, load %s; %s; %s", processor, runtime.NumCPU(), load(), runtime.Version(), version)
	if *wide {
		r.measureAtScale()
	} else {
		r.comparePeers()
	}
	fmt.Printf("\nEvery answer was right. The run took %s.\n", time.Since(started).Round(time.Second))
	r.exit(0)
}

func (r *run) exit(code int) {
	r.mu.Lock() // never unlocked: a second failure waits here for the end
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
	testdb.Stop()
	os.Exit(code)
}

func (r *run) Helper() {}

func (r *run) Fatal(args ...any) { r.Fatalf("%s", fmt.Sprint(args...)) }

func (r *run) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "bench: "+format+"\n", args...)
	r.exit(1)
}

func (r *run) Cleanup(cleanup func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cleanups = append(r.cleanups, cleanup)
}

func (r *run) TempDir() string {
	dir, err := os.MkdirTemp(r.dir, "")
	r.must(err)
	return dir
}

func (r *run) must(err error) {
	if err != nil {
		r.Fatal(err)
	}
}

// size chooses between the real figure and the one for -quick.
func (r *run) size(full, quick int) int {
	if r.quick {
		return quick
	}
	return full
}

func (r *run) output(cmd *exec.Cmd) string {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		r.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(output)
}

func (r *run) write(name, content string) string {
	path := filepath.Join(r.TempDir(), name)
	r.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, time.Now().Format(time.TimeOnly)+" "+format+"\n", args...)
}
