package audit

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A prune leaves a record that says where the chain now starts. Being in the chain, it cannot be changed unseen.
const (
	PruneTool   = "audit prune"
	prunePrefix = "pruned through "
)

// Pruning asks for the oldest records to be removed.
type Pruning struct {
	// Before ends the prune at the first record that is not older.
	Before time.Time
	// File receives the records as JSON lines. It must not exist.
	File string
	// Client and Identity say who asked.
	Client, Identity string
}

// Archive creates the file, lets fill write the records, and waits for the disk. It returns their number. With no
// records, or after an error, it leaves no file.
func (p *Pruning) Archive(fill func(*Exporter) error) (int64, error) {
	file, err := os.OpenFile(p.File, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return 0, cannotExport(err)
	}
	exporter := NewExporter(file, JSONLines)
	fillErr := fill(exporter)
	exported, flushErr := exporter.Finish()
	err = cmp.Or(fillErr, flushErr, cannotExport(file.Sync()), cannotExport(file.Close()))
	if err != nil || exported == 0 {
		_ = os.Remove(p.File)
		return 0, err
	}
	syncFolder(filepath.Dir(p.File))
	return exported, nil
}

// syncFolder makes a new file's name durable, where the system can.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

// Record is the record to append when count records, up to last, are removed.
func (p *Pruning) Record(last Head, count int64) *Record {
	return &Record{
		Client: p.Client, Identity: p.Identity, Tool: PruneTool, Outcome: OK, Rows: count,
		Detail: fmt.Sprintf("%s%s into %s", prunePrefix, last, p.File),
	}
}

// PrunedThrough returns the last removed record that a prune's record names. If the text was edited it returns the
// zero Head, and verifying then reports missing records.
func PrunedThrough(prune *Record) Head {
	text, _, _ := strings.Cut(strings.TrimPrefix(prune.Detail, prunePrefix), " ")
	last, _ := ParseHead(text)
	return last
}
