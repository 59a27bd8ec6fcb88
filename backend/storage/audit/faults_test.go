//go:build unix

package audit

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"drawbridge/backend/fault"
)

// TestMain lets the tests start this program again as a process that appends, and prints each head it gets.
func TestMain(m *testing.M) {
	path := os.Getenv("AUDIT_TEST_PATH")
	if path == "" {
		os.Exit(m.Run())
	}
	if os.Getenv("AUDIT_TEST_SMALL_DISK") != "" {
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 200_000, Max: 200_000})
	}
	log, err := Open(path)
	for n := 0; err == nil && n < 100_000; n++ {
		record := sample(n)
		if err = log.Append(context.Background(), record); err == nil {
			fmt.Println(Head{record.ID, record.Hash})
		}
	}
	fmt.Println(err)
}

// appendElsewhere kills the process after enough records. It returns them, and the error that came first, if any.
func appendElsewhere(t *testing.T, path string, enough int, env ...string) (heads []Head, failure string) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(append(os.Environ(), "AUDIT_TEST_PATH="+path), env...)
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		return nil, err.Error()
	}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		head, err := ParseHead(lines.Text())
		if err != nil {
			failure = lines.Text()
		} else if heads = append(heads, head); len(heads) == enough {
			_ = cmd.Process.Kill()
		}
	}
	_ = cmd.Wait()
	return heads, failure
}

func wantOnRecord(t *testing.T, log *Log, heads []Head) {
	t.Helper()
	verified(t, log, Head{})
	for _, head := range heads {
		if record, err := log.Get(t.Context(), head.ID); err != nil || record.Hash != head.Hash {
			t.Fatalf("record %d was acknowledged, and is lost (%v)", head.ID, err)
		}
	}
}

func TestKilledProcessesLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.db")
	var heads [8][]Head
	var processes sync.WaitGroup
	for i := range heads {
		processes.Go(func() {
			var failure string
			if heads[i], failure = appendElsewhere(t, path, 200); failure != "" || len(heads[i]) < 200 {
				t.Errorf("after %d records: %s", len(heads[i]), failure)
			}
		})
	}
	processes.Wait()
	wantOnRecord(t, open(t, path), slices.Concat(heads[:]...))
}

func TestAFullDiskLosesNothing(t *testing.T) {
	log, path := fresh(t)
	heads, failure := appendElsewhere(t, path, 10_000, "AUDIT_TEST_SMALL_DISK=1")
	if len(heads) == 0 || !strings.Contains(failure, "is full or failing") {
		t.Fatalf("after %d records: %s", len(heads), failure)
	}
	must(t, log.Append(t.Context(), sample(1)))
	wantOnRecord(t, log, heads)
}

func TestAppendRecoversWhenThereIsRoomAgain(t *testing.T) {
	log, _ := fresh(t)
	must(t, log.writer.Script("PRAGMA max_page_count = 1"))
	wantFault(t, log.AppendDurably(t.Context(), &Record{SQL: strings.Repeat("x", 100_000)}), fault.Unavailable, "is full")
	must(t, log.writer.Script("PRAGMA max_page_count = 1000"))
	must(t, log.Append(t.Context(), sample(1)))
	if verdict := verified(t, log, Head{}); verdict.Records != 1 {
		t.Errorf("got %+v", verdict)
	}
}

func TestALogThatGoesBadTakesNoRecord(t *testing.T) {
	for words, harm := range map[string]func(log *Log, path string) error{
		"removed or replaced": func(_ *Log, path string) error { return os.Remove(path) },
		"was removed":         func(_ *Log, path string) error { return os.Remove(path + "-wal") },
		"has format 99": func(log *Log, _ string) error {
			_, err := log.file.DB.Exec("PRAGMA user_version = 99")
			return err
		},
		"is locked": func(log *Log, _ string) error {
			tx, err := log.file.DB.Begin()
			t.Cleanup(func() { _ = tx.Rollback() })
			return err
		},
		"already closed": func(log *Log, _ string) error {
			log.writer.Close()
			return nil
		},
	} {
		log, path := fresh(t)
		must(t, log.Append(t.Context(), sample(1)))
		must(t, harm(log, path))
		wantFault(t, log.Append(t.Context(), sample(2)), fault.Unavailable, words)
	}
}

func TestADamagedPageIsReported(t *testing.T) {
	log, path := fresh(t)
	fill(t, log, 200)
	must(t, log.Close())
	content, err := os.ReadFile(path)
	must(t, err)
	clear(content[len(content)/2:][:8192])
	must(t, os.WriteFile(path, content, 0o600))
	_, err = open(t, path).Verify(t.Context(), Head{})
	if !fault.Is(err, fault.Changed) {
		wantFault(t, err, fault.Unavailable, "is damaged")
	}
}
