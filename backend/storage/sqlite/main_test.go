package sqlite

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"drawbridge/backend/storage"
	"drawbridge/backend/storage/storagetest"
)

// TestMain lets the tests start this program again as another process on the same files.
func TestMain(m *testing.M) {
	job := map[string]func(path string) error{
		"add": addOwnConnection, "migrate": migrateEndlessly, "append": appendEndlessly,
	}[os.Getenv("STORE_TEST_JOB")]
	if job == nil {
		os.Exit(m.Run())
	}
	if err := job(os.Getenv("STORE_TEST_PATH")); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func otherProcess(t *testing.T, job, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), "STORE_TEST_JOB="+job, "STORE_TEST_PATH="+path)
	return cmd
}

var (
	must      = storagetest.Must
	wantFault = storagetest.WantFault
)

func openStore(t testing.TB, paths storage.Paths) *Store {
	t.Helper()
	s, err := OpenStore(paths)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func openLog(t testing.TB, path string) *Log {
	t.Helper()
	log, err := OpenLog(path)
	must(t, err)
	t.Cleanup(func() { _ = log.Close() })
	return log
}

func openApprovals(t testing.TB, path string) *Approvals {
	approvals := NewApprovals(path)
	t.Cleanup(func() { _ = approvals.Close() })
	return approvals
}

func TestSettingsConform(t *testing.T) {
	storagetest.Settings(t, func(t *testing.T) (storagetest.Store, storagetest.Store) {
		paths := storage.In(t.TempDir())
		return openStore(t, paths), openStore(t, paths)
	})
}

func TestAuditConforms(t *testing.T) {
	storagetest.Audit(t, func(t *testing.T) (storagetest.Log, storagetest.Log) {
		path := storage.In(t.TempDir()).Audit
		return openLog(t, path), openLog(t, path)
	})
}

func TestApprovalsConform(t *testing.T) {
	storagetest.Approvals(t, func(t *testing.T) (storagetest.ApprovalStore, storagetest.ApprovalStore) {
		path := storage.In(t.TempDir()).Approvals()
		return openApprovals(t, path), openApprovals(t, path)
	})
}

// fixtures copies each format's folder in testdata. A new format adds one, and the old ones stay as they are.
func fixtures(t *testing.T) map[string]storage.Paths {
	copies := map[string]storage.Paths{}
	for format := range max(len(connectionsMigrations), len(permissionsMigrations), len(logMigrations)) {
		name, dir := fmt.Sprint("format", format+1), t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", name))))
		copies[name] = storage.In(dir)
	}
	return copies
}
