package sqlite

import (
	"bytes"
	"os"
	"testing"
	"time"

	"drawbridge/backend/storage"
)

func TestARemovedRequestLeavesNoTrace(t *testing.T) {
	skipOnWindows(t)
	heartbeat := storage.Heartbeat{ID: "approver", Lifetime: time.Hour}
	for name, remove := range map[string]func(t *testing.T, asker, approver *Approvals){
		"collected": func(t *testing.T, asker, approver *Approvals) {
			_, err := approver.DecideRequest(t.Context(), "r", storage.Verdict{Approved: true})
			must(t, err)
			must(t, asker.RemoveRequest(t.Context(), "r"))
		},
		"abandoned": func(t *testing.T, asker, approver *Approvals) {
			_, err := asker.file.db.Exec("UPDATE requests SET renewed = 0")
			must(t, err)
			must(t, approver.SaveHeartbeat(t.Context(), heartbeat))
		},
		"while a reader held the WAL": func(t *testing.T, asker, approver *Approvals) {
			reading, err := approver.file.db.Query("SELECT id FROM requests")
			must(t, err)
			reading.Next()
			must(t, reading.Err())
			must(t, asker.RemoveRequest(t.Context(), "r"))
			must(t, reading.Close())
			must(t, asker.SaveHeartbeat(t.Context(), heartbeat))
		},
	} {
		t.Run(name, func(t *testing.T) {
			path, canary := storage.In(t.TempDir()).Approvals(), []byte("canary")
			onDisk := func() bool {
				main, _ := os.ReadFile(path)
				wal, _ := os.ReadFile(path + "-wal")
				return bytes.Contains(main, canary) || bytes.Contains(wal, canary)
			}
			asker, approver := openApprovals(t, path), openApprovals(t, path)
			must(t, approver.SaveHeartbeat(t.Context(), heartbeat))
			for _, repeats := range []int{1, 10_000} { // within a page, and overflowing it
				body := bytes.Repeat(canary, repeats)
				request := storage.ApprovalRequest{ID: "r", Expires: time.Now().Add(time.Hour), Body: body}
				must(t, asker.AddRequest(t.Context(), request, 1))
				before := onDisk()
				remove(t, asker, approver)
				if after := onDisk(); !before || after {
					t.Errorf("on disk before: %v; after: %v", before, after)
				}
			}
		})
	}
}

func TestADamagedApprovalStoreIsReplaced(t *testing.T) {
	for _, damagedFrom := range []int{0, 4096} { // the header, or only the tables
		path, heartbeat := storage.In(t.TempDir()).Approvals(), storage.Heartbeat{ID: "a", Lifetime: time.Hour}
		first := openApprovals(t, path)
		must(t, first.SaveHeartbeat(t.Context(), heartbeat))
		must(t, first.Close())
		content, err := os.ReadFile(path)
		must(t, err)
		clear(content[damagedFrom:])
		must(t, os.WriteFile(path, content, 0o600))
		must(t, openApprovals(t, path).SaveHeartbeat(t.Context(), heartbeat))
		if beats, err := openApprovals(t, path).Heartbeats(t.Context(), ""); len(beats) != 1 || err != nil {
			t.Errorf("got %d heartbeats, and %v", len(beats), err)
		}
	}
}
