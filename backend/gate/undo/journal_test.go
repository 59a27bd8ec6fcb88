package undo

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/gate/change"
	"drawbridge/backend/policy"
)

var noon = time.UnixMilli(1_800_014_400_000)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFault(t *testing.T, err error, code fault.Code, words string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %s with %q", err, code, words)
	}
}

// journalAt opens the folder's journal with a clock that stands still.
func journalAt(t *testing.T, dir string, now time.Time) *Journal {
	j := NewJournal(filepath.Join(dir, "undo.db"))
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.Now = func() time.Time { return now }
	t.Cleanup(func() { must(t, j.Close()) })
	return j
}

func sample(value string) *Entry {
	return &Entry{
		ConnectionID: "c1", Connection: "shop", Place: "there", Tool: "update-rows", SQL: "UPDATE notes", Rows: 3,
		Tables: []*change.Table{{
			Object:  policy.Object{Kind: policy.Table, Schema: "main", Name: "notes"},
			Columns: []string{"id", "body"}, Key: []string{"id"}, Maintained: []string{"body"},
			Rows: []*change.Row{
				{Before: []string{"1", value}, After: []string{"1", "'\xff\x00'"}},
				{Before: []string{"2", "NULL"}, Depth: 2, Follows: true},
				{After: []string{"3", "''"}},
			},
		}},
	}
}

// onDisk looks through the file and its write-ahead log.
func onDisk(t *testing.T, dir, text string) bool {
	files, err := filepath.Glob(filepath.Join(dir, "undo.db*"))
	must(t, err)
	for _, file := range files {
		if strings.HasSuffix(file, "-shm") || strings.HasSuffix(file, "lock") { // Windows locks these
			continue
		}
		content, err := os.ReadFile(file)
		if must(t, err); bytes.Contains(content, []byte(text)) {
			return true
		}
	}
	return false
}

// A new format adds a file to testdata, and the old ones stay as they are.
func TestEveryFormatIsRead(t *testing.T) {
	formats, _ := filepath.Glob("testdata/format*")
	if len(formats) < len(migrations) {
		t.Fatal("a format has no fixture")
	}
	for _, format := range formats {
		dir := t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(format)))
		j, next := journalAt(t, dir, noon), sample("'next'")
		got, err := j.Load(t.Context(), Last)
		must(t, err)
		want := sample("'kept'")
		if want.ID, want.Time = 1, noon; !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v", format, got)
		}
		if must(t, j.Save(t.Context(), next)); next.ID != 3 { // the second is retired
			t.Errorf("%s: the next write has the number %d", format, next.ID)
		}
	}
}

func TestImagesAreWipedWhenUndoneOrExpired(t *testing.T) {
	for name, padding := range map[string]int{"small": 0, "of many pages": 20_000} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			save := func(at time.Time, marker string) int64 {
				entry := sample(strings.Repeat(marker, 1+padding))
				must(t, journalAt(t, dir, at).Save(t.Context(), entry))
				return entry.ID
			}
			old, young, undone := save(noon, "OLD-ROW"), save(noon.Add(time.Hour), "YOUNG-ROW"), save(noon, "UNDONE-ROW")
			lastMoment := journalAt(t, dir, noon.Add(Keep))
			must(t, lastMoment.Retire(t.Context(), undone))
			if _, err := lastMoment.Load(t.Context(), old); err != nil || onDisk(t, dir, "UNDONE-ROW") || !onDisk(t, dir, "OLD-ROW") {
				t.Errorf("the wrong images are kept (%v)", err)
			}

			later := journalAt(t, dir, noon.Add(Keep+time.Second))
			if later.wipeHourly(); onDisk(t, dir, "OLD-ROW") {
				t.Error("an expired image is still on the disk")
			}
			_, err := later.Load(t.Context(), old)
			wantFault(t, err, fault.Invalid, "there is no write")
			if last, err := later.Load(t.Context(), Last); err != nil || last.ID != young {
				t.Errorf("got %+v, %v", last, err)
			}
			if next := save(noon.Add(3*Keep), "NEXT-ROW"); next <= undone {
				t.Errorf("the number %d is used again", next)
			}
		})
	}
}

func TestAWipeThatAReaderHeldUpIsFinishedLater(t *testing.T) {
	dir, entry := t.TempDir(), sample("OLD-ROW")
	j := journalAt(t, dir, noon)
	must(t, j.Save(t.Context(), entry))
	other, err := journalAt(t, dir, noon).open()
	must(t, err)
	reading, err := other.Query("SELECT id FROM writes")
	must(t, err)
	reading.Next()
	must(t, reading.Err())
	_, err = j.db.Exec("PRAGMA busy_timeout = 0")
	must(t, err)
	must(t, j.Retire(t.Context(), entry.ID))
	must(t, reading.Close())
	if j.wipeHourly(); onDisk(t, dir, "OLD-ROW") {
		t.Error("the image is still on the disk")
	}
}

func TestSweepingMakesNoFile(t *testing.T) {
	dir := t.TempDir()
	journalAt(t, dir, noon).wipeHourly()
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("got %v", files)
	}
}

func TestABadFileTakesNoWrite(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "undo.db"), bytes.Repeat([]byte("junk"), 5000), 0o600))
	wantFault(t, journalAt(t, dir, noon).Save(t.Context(), sample("1")), fault.Unavailable, "is damaged")

	dir = t.TempDir()
	j := journalAt(t, dir, noon)
	must(t, j.Save(t.Context(), sample("1")))
	_, err := j.db.Exec("UPDATE writes SET images = substr(images, 1, length(images) - 9)")
	must(t, err)
	_, err = j.Load(t.Context(), Last)
	wantFault(t, err, fault.Unavailable, "cannot be used")

	_, err = j.db.Exec("PRAGMA user_version = 99")
	must(t, err)
	wantFault(t, journalAt(t, dir, noon).Save(t.Context(), sample("1")), fault.Unavailable, "has format 99")
}
