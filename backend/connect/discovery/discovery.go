// Package discovery finds the databases on this machine. It only reads, and connects to nothing.
package discovery

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"drawbridge/backend/connect"
	"drawbridge/backend/storage"
)

// Found is a database that could become a connection.
type Found struct {
	Name   string `json:"name"` // a suggestion
	Engine string `json:"engine"`
	URL    string `json:"url"`    // never with a password
	Source string `json:"source"` // registry, odbc, port or file
	Detail string `json:"detail,omitempty"`
}

// Source is one place to look. It reports each find at once, as it may not be given the time to finish.
type Source func(ctx context.Context, report func(Found))

// Everywhere lists the usual sources. Files for which skip holds are not opened.
func Everywhere(skip func(path string) bool) []Source {
	return append(systemSources(), Listeners(AnyProcess), SQLiteFiles(usualFolders(), skip))
}

// Run asks all sources at once, and returns within two seconds. One that fails or stalls costs only its own finds.
func Run(ctx context.Context, sources []Source) []Found {
	return runFor(ctx, 1500*time.Millisecond, sources)
}

func runFor(ctx context.Context, timeout time.Duration, sources []Source) []Found {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var (
		mu      sync.Mutex
		all     = []Found{}
		running sync.WaitGroup
	)
	for _, source := range sources {
		running.Go(func() {
			defer func() { _ = recover() }()
			source(ctx, func(found Found) {
				mu.Lock()
				defer mu.Unlock()
				all = append(all, found)
			})
		})
	}
	go func() {
		running.Wait()
		cancel()
	}()
	<-ctx.Done()
	mu.Lock()
	defer mu.Unlock()
	return distinct(slices.Clone(all))
}

// distinct keeps, of the finds with one URL, that of the source which knows most.
func distinct(all []Found) []Found {
	order := []string{"registry", "odbc", "port", "file"}
	slices.SortFunc(all, func(a, b Found) int {
		return cmp.Or(slices.Index(order, a.Source)-slices.Index(order, b.Source), strings.Compare(a.URL, b.URL),
			strings.Compare(a.Name, b.Name))
	})
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(found Found) bool {
		repeated := seen[found.URL]
		seen[found.URL] = true
		return repeated
	})
}

func found(source, name, detail string, connection storage.Connection) Found {
	return Found{
		Name: name, Engine: connection.Engine, URL: connect.FormatURL(&connection), Source: source, Detail: detail,
	}
}
