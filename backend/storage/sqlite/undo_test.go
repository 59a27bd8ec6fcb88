package sqlite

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
	"drawbridge/backend/gate/undo"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/storagetest"
)

// journalAt opens the folder's journal with a clock that stands still.
func journalAt(t *testing.T, dir string, now time.Time) *Journal {
	j := &Journal{path: filepath.Join(dir, "undo.db"), now: func() time.Time { return now }}
	t.Cleanup(func() { storagetest.Must(t, j.Close()) })
	return j
}

func saveImages(t *testing.T, j *Journal, age time.Duration, images string) int64 {
	t.Helper()
	write := storagetest.NewWrite("c1", age)
	write.Images = []byte(images)
	storagetest.Must(t, j.Save(t.Context(), write, storagetest.Charge(1)))
	return write.ID
}

// journalHolds searches the file and its write-ahead log.
func journalHolds(t *testing.T, dir, text string) bool {
	file, err := os.ReadFile(filepath.Join(dir, "undo.db"))
	storagetest.Must(t, err)
	log, _ := os.ReadFile(filepath.Join(dir, "undo.db-wal")) // there may be none
	return bytes.Contains(append(file, log...), []byte(text))
}

func TestJournalConforms(t *testing.T) {
	storagetest.Undo(t, func(t *testing.T) func() storagetest.Journal {
		dir := t.TempDir()
		return func() storagetest.Journal { return journalAt(t, dir, time.Now()) }
	})
}

func TestJournalOfFormat1OpensWhole(t *testing.T) {
	dir, noon := t.TempDir(), time.UnixMilli(1_800_014_400_000)
	content, err := os.ReadFile("testdata/format1/undo.db")
	storagetest.Must(t, err)
	storagetest.Must(t, os.WriteFile(filepath.Join(dir, "undo.db"), content, 0o600))
	j := journalAt(t, dir, noon)
	got, err := j.Load(t.Context(), 1)
	storagetest.Must(t, err)
	want := storagetest.NewWrite("c1", 0)
	want.ID, want.Time, want.Identity, want.Images = 1, noon, "", got.Images
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	tables, err := undo.Decode(got.Images)
	wantTables := []*change.Table{{
		Object:  policy.Object{Kind: policy.Table, Schema: "main", Name: "notes"},
		Columns: []string{"id", "body"}, Key: []string{"id"},
		Rows: []*change.Row{
			{Before: []string{"1", "'kept'"}, After: []string{"1", "'\xff\x00'"}},
			{Before: []string{"2", "NULL"}, Depth: 2, Follows: true},
			{After: []string{"3", "''"}},
		},
	}}
	if err != nil || !reflect.DeepEqual(tables, wantTables) {
		t.Errorf("got %+v, %v", tables, err)
	}
	if second, err := j.Load(t.Context(), 2); err != nil || second.State != storage.WriteUndone {
		t.Errorf("got %+v, %v", second, err)
	}
	if next := saveImages(t, j, 0, "next"); next != 3 {
		t.Errorf("the next write has the number %d", next)
	}
	_, err = undo.Decode(got.Images[:len(got.Images)-9])
	storagetest.WantFault(t, err, fault.Unavailable, "damaged")
}

func TestImagesAreWipedWhenUndoneDiscardedOrExpired(t *testing.T) {
	for name, copies := range map[string]int{"small": 1, "of many pages": 20_000} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			j := journalAt(t, dir, time.Now())
			saveImages(t, j, storage.UndoRetention-time.Hour, strings.Repeat("OLD-ROW", copies))
			saveImages(t, j, 0, strings.Repeat("YOUNG-ROW", copies))
			storagetest.Must(t, j.MarkUndone(t.Context(), saveImages(t, j, 0, strings.Repeat("GONE-ROW", copies))))
			storagetest.Must(t, j.Discard(t.Context(), saveImages(t, j, 0, strings.Repeat("GONE-ROW", copies))))
			if journalHolds(t, dir, "GONE-ROW") || !journalHolds(t, dir, "OLD-ROW") {
				t.Error("the wrong images are kept")
			}
			journalAt(t, dir, time.Now().Add(2*time.Hour)).wipeHourly()
			if journalHolds(t, dir, "OLD-ROW") || !journalHolds(t, dir, "YOUNG-ROW") {
				t.Error("the wrong images have expired")
			}
		})
	}
}

func TestAWipeThatAReaderHeldUpIsFinishedLater(t *testing.T) {
	dir := t.TempDir()
	j := journalAt(t, dir, time.Now())
	id := saveImages(t, j, 0, "OLD-ROW")
	other, err := journalAt(t, dir, time.Now()).open()
	storagetest.Must(t, err)
	reading, err := other.db.Query("SELECT id FROM writes")
	storagetest.Must(t, err)
	reading.Next()
	storagetest.Must(t, reading.Err())
	storagetest.Must(t, j.MarkUndone(t.Context(), id))
	storagetest.Must(t, reading.Close())
	j.wipeHourly()
	if journalHolds(t, dir, "OLD-ROW") {
		t.Error("the image is still on the disk")
	}
}

func TestSweepingMakesNoJournal(t *testing.T) {
	dir := t.TempDir()
	journalAt(t, dir, time.Now()).wipeHourly()
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("got %v", files)
	}
}

func TestABadJournalTakesNoWrite(t *testing.T) {
	saveIn := func(dir string) error {
		return journalAt(t, dir, time.Now()).Save(t.Context(), storagetest.NewWrite("c1", 0), storagetest.Charge(1))
	}
	dir := t.TempDir()
	storagetest.Must(t, os.WriteFile(filepath.Join(dir, "undo.db"), bytes.Repeat([]byte("junk"), 5000), 0o600))
	storagetest.WantFault(t, saveIn(dir), fault.Unavailable, "is damaged")

	dir = t.TempDir()
	f, err := journalAt(t, dir, time.Now()).open()
	storagetest.Must(t, err)
	_, err = f.db.Exec("PRAGMA user_version = 99")
	storagetest.Must(t, err)
	storagetest.WantFault(t, saveIn(dir), fault.Unavailable, "has format 99")
}
