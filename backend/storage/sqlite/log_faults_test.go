package sqlite

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
)

// appendEndlessly prints each head that it gets.
func appendEndlessly(path string) error {
	log, err := OpenLog(path)
	for n := 0; err == nil && n < 100_000; n++ {
		record := sample(n)
		if err = log.Append(context.Background(), record); err == nil {
			fmt.Println(audit.Head{ID: record.ID, Hash: record.Hash})
		}
	}
	return err
}

// appendElsewhere kills the process after enough records. It returns them, and the error that came first, if any.
func appendElsewhere(cmd *exec.Cmd, enough int) (heads []audit.Head, failure string) {
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		return nil, err.Error()
	}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		head, err := audit.ParseHead(lines.Text())
		if err != nil {
			failure = lines.Text()
		} else if heads = append(heads, head); len(heads) == enough {
			_ = cmd.Process.Kill()
		}
	}
	_ = cmd.Wait()
	return heads, failure
}

func wantOnRecord(t *testing.T, log *Log, heads []audit.Head) {
	t.Helper()
	verified(t, log, audit.Head{})
	for _, head := range heads {
		if record, err := log.Get(t.Context(), head.ID); err != nil || record.Hash != head.Hash {
			t.Fatalf("record %d was acknowledged, and is lost (%v)", head.ID, err)
		}
	}
}

func TestKilledProcessesLoseNothing(t *testing.T) {
	path := storage.In(t.TempDir()).Audit
	var heads [8][]audit.Head
	var processes sync.WaitGroup
	for i := range heads {
		processes.Go(func() {
			var failure string
			heads[i], failure = appendElsewhere(otherProcess(t, "append", path), 200)
			if failure != "" || len(heads[i]) < 200 {
				t.Errorf("after %d records: %s", len(heads[i]), failure)
			}
		})
	}
	processes.Wait()
	wantOnRecord(t, openLog(t, path), slices.Concat(heads[:]...))
}

func TestAFullDiskLosesNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs ulimit")
	}
	log, path := newLog(t)
	limited := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -f 400 && exec "$0"`, os.Args[0])
	limited.Env = otherProcess(t, "append", path).Env
	heads, failure := appendElsewhere(limited, 10_000)
	if len(heads) == 0 || !strings.Contains(failure, "is full or failing") {
		t.Fatalf("after %d records: %s", len(heads), failure)
	}
	must(t, log.Append(t.Context(), sample(1)))
	wantOnRecord(t, log, heads)
}

func TestAppendRecoversWhenThereIsRoomAgain(t *testing.T) {
	log, _ := newLog(t)
	huge := &audit.Record{SQL: strings.Repeat("x", 100_000)}
	must(t, log.writer.script("PRAGMA max_page_count = 1"))
	wantFault(t, log.AppendDurably(t.Context(), huge), fault.Unavailable, "is full")
	must(t, log.Append(t.Context(), sample(1)))
	wantFault(t, log.Append(t.Context(), huge), fault.Unavailable, "is full") // with the head known, this time
	must(t, log.writer.script("PRAGMA max_page_count = 1000"))
	must(t, log.Append(t.Context(), huge))
	if verdict := verified(t, log, audit.Head{}); verdict.Records != 2 {
		t.Errorf("got %+v", verdict)
	}
}

func TestALogThatGoesBadTakesNoRecord(t *testing.T) {
	skipOnWindows(t)
	for words, harm := range map[string]func(log *Log, path string) error{
		"removed or replaced": func(_ *Log, path string) error { return os.Remove(path) },
		"was removed":         func(_ *Log, path string) error { return os.Remove(path + "-wal") },
		"has format 99": func(log *Log, _ string) error {
			_, err := log.file.db.Exec("PRAGMA user_version = 99")
			return err
		},
		"is locked": func(log *Log, _ string) error {
			tx, err := log.file.db.Begin()
			t.Cleanup(func() { _ = tx.Rollback() })
			return err
		},
		"already closed": func(log *Log, _ string) error {
			log.writer.close()
			return nil
		},
	} {
		log, path := newLog(t)
		must(t, log.Append(t.Context(), sample(1)))
		must(t, harm(log, path))
		wantFault(t, log.Append(t.Context(), sample(2)), fault.Unavailable, words)
		if words != "is locked" { // which takes long
			wantFault(t, log.Append(t.Context(), sample(3)), fault.Unavailable, words)
		}
	}
}

func TestADamagedPageIsReported(t *testing.T) {
	log, path := newLog(t)
	fill(t, log, 200, sample)
	must(t, log.Close())
	content, err := os.ReadFile(path)
	must(t, err)
	clear(content[len(content)/2:][:8192])
	must(t, os.WriteFile(path, content, 0o600))
	_, err = openLog(t, path).Verify(t.Context(), audit.Head{})
	if !fault.Is(err, fault.Changed) {
		wantFault(t, err, fault.Unavailable, "is damaged")
	}
}
