package discovery

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/backend/connect"
	"drawbridge/backend/storage"
)

// Bounds on the search for SQLite files.
const (
	maxDepth   = 3     // folders below a starting one
	maxEntries = 50000 // in all
	maxInOne   = 5000  // of one folder
)

const (
	sqliteHeader = "SQLite format 3\x00"
	smallestPage = 512
)

func usualFolders() []string {
	var folders []string
	if working, err := os.Getwd(); err == nil && filepath.Dir(working) != working {
		folders = append(folders, working)
	}
	if home, err := os.UserHomeDir(); err == nil {
		for _, name := range []string{
			"", "Desktop", "Documents", "Downloads", "Projects", "projects", "code", "src", "source",
		} {
			folders = append(folders, filepath.Join(home, name))
		}
	}
	return folders
}

// SQLiteFiles knows a database by its header, whatever its name. It goes level by level, so that running out of
// time loses only the deepest, and follows no link.
func SQLiteFiles(folders []string, skip func(path string) bool) Source {
	return func(ctx context.Context, report func(Found)) {
		type place struct {
			path  string
			depth int
		}
		var queue []place
		for _, folder := range folders {
			queue = append(queue, place{path: connect.Absolute("", folder)})
		}
		visited := map[string]bool{}
		for budget := maxEntries; len(queue) > 0 && budget > 0; queue = queue[1:] {
			folder := queue[0]
			if visited[folder.path] {
				continue
			}
			visited[folder.path] = true
			for _, entry := range list(folder.path) {
				budget--
				switch path := filepath.Join(folder.path, entry.Name()); {
				case ctx.Err() != nil:
					return
				case entry.IsDir() && folder.depth < maxDepth && !holdsProgramData(entry.Name()):
					queue = append(queue, place{path, folder.depth + 1})
				case isWholePages(entry) && !skip(path) && hasHeader(path):
					name := strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name()))
					report(found("file", name, "", storage.Connection{Engine: connect.FileEngine(), Database: path}))
				}
			}
		}
	}
}

func list(folder string) []os.DirEntry {
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return nil
	}
	handle, err := os.Open(folder)
	if err != nil {
		return nil
	}
	defer func() { _ = handle.Close() }()
	entries, _ := handle.ReadDir(maxInOne)
	return entries
}

// holdsProgramData keeps browsers' and other programs' private databases out of the list.
func holdsProgramData(folder string) bool {
	return strings.HasPrefix(folder, ".") ||
		slices.Contains([]string{
			"node_modules", "vendor", "venv", "__pycache__", "Library", "AppData", "snap", "Pictures", "Music",
		}, folder)
}

// isWholePages spares most files from being opened, which would fetch one that lives in the cloud.
func isWholePages(entry os.DirEntry) bool {
	if !entry.Type().IsRegular() {
		return false
	}
	info, err := entry.Info()
	return err == nil && info.Size() > 0 && info.Size()%smallestPage == 0
}

func hasHeader(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var header [len(sqliteHeader)]byte
	_, err = io.ReadFull(file, header[:])
	return err == nil && string(header[:]) == sqliteHeader
}
