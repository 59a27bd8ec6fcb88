package connect

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"drawbridge/backend/connect/secret"
	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
	"drawbridge/backend/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(said(err))
	}
	return value
}

func newPool(t testing.TB) *Pool {
	dir := t.TempDir()
	pool := NewPool(secret.New(dir, nil), storage.In(dir))
	t.Cleanup(pool.Close)
	return pool
}

// connectionTo takes the password from a variable.
func connectionTo(t testing.TB, url, password string) *storage.Connection {
	t.Helper()
	connection, _, err := ParseURL(url)
	if err != nil {
		t.Fatal(err)
	}
	connection.ID, connection.Revision = storage.NewID(), 1
	if password != "" {
		connection.Auth.Env = "PASSWORD_" + connection.ID
		t.Setenv(connection.Auth.Env, password)
	}
	return &connection
}

// call does what a tool call does with the pool.
func call(ctx context.Context, pool *Pool, connection *storage.Connection) error {
	database, err := pool.Engine(connection)
	if err != nil {
		return err
	}
	return ask(ctx, database)
}

func ask(ctx context.Context, database engine.Engine) error {
	session, err := database.Read(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	_, err = session.Server(ctx)
	return err
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never came true: " + what)
		}
	}
}

func hasNoClient(t *testing.T, db *testdb.Database) func() bool {
	return func() bool {
		return db.Rows(t, "SELECT count(*) FROM pg_stat_activity WHERE usename = 'app' AND datname = "+
			"current_database()")[0][0] == "0"
	}
}

// listen accepts connections on loopback, and hands each to serve.
func listen(t *testing.T, serve func(net.Conn)) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			go serve(conn)
		}
	}()
	return listener.Addr().String()
}

func TestOldEngineClosesOnceItsCallsEnd(t *testing.T) {
	before, after, pool := testdb.Postgres(t), testdb.Postgres(t), newPool(t)
	first := connectionTo(t, before.URL, before.Password)
	old := must(pool.Engine(first))
	if must(pool.Engine(first)) != old {
		t.Error("the engine was not kept")
	}
	running := must(engine.Write(t.Context(), old))

	edited := *first
	edited.Revision, edited.Database = 2, after.Config.Database
	fresh := must(pool.Engine(&edited))
	if server, err := running.Server(t.Context()); err != nil || server.Database != before.Config.Database {
		t.Errorf("the running call got %+v, %v", server, err)
	}
	running.Close()
	running.Close()
	eventually(t, "the old engine closes", hasNoClient(t, before))

	// Calls that began before the edit, with and without the engine in hand.
	if err := cmp.Or(ask(t.Context(), old), call(t.Context(), pool, first)); err != nil {
		t.Error(said(err))
	}
	eventually(t, "late calls leave nothing open", hasNoClient(t, before))
	if must(pool.Engine(&edited)) != fresh {
		t.Error("a late call displaced the new engine")
	}
}

func TestRemovedConnectionClosesWithoutACall(t *testing.T) {
	db, pool := testdb.Postgres(t), newPool(t)
	connection := connectionTo(t, db.URL, db.Password)
	var saved atomic.Pointer[[]storage.Connection]
	saved.Store(&[]storage.Connection{*connection})
	pool.Follow(func() ([]storage.Connection, error) { return *saved.Load(), nil })
	if err := call(t.Context(), pool, connection); err != nil || hasNoClient(t, db)() {
		t.Fatalf("not connected: %s", said(err))
	}
	saved.Store(&[]storage.Connection{})
	eventually(t, "the engine closes", hasNoClient(t, db))
}

func TestSilentServerHoldsUpNoOther(t *testing.T) {
	db, pool, reached := testdb.Postgres(t), newPool(t), make(chan struct{}, 8)
	silent := connectionTo(t, "postgres://app@"+listen(t, func(net.Conn) { reached <- struct{}{} })+"/shop", "")
	ctx, cancel := context.WithCancel(t.Context())
	stuck := make(chan error, 1)
	go func() { stuck <- call(ctx, pool, silent) }()
	<-reached

	if err := call(t.Context(), pool, connectionTo(t, db.URL, db.Password)); err != nil || len(stuck) > 0 {
		t.Errorf("the other connection failed or waited: %s", said(err))
	}
	cancel()
	if err := <-stuck; !fault.Is(err, fault.Timeout) {
		t.Errorf("the cancelled call gave %s", said(err))
	}
}

func TestPasswordCommandRunsForEachNewConnection(t *testing.T) {
	db, pool, token := testdb.Postgres(t), newPool(t), filepath.Join(t.TempDir(), "token")
	connection := connectionTo(t, db.URL, "")
	connection.Auth.Command = fmt.Sprintf("cat %q", token)
	for _, c := range []struct{ token, want string }{
		{"expired", "refused the connection's user or password"}, {"", "printed no password"},
		{db.Password, "no error"},
	} {
		must(0, os.WriteFile(token, []byte(c.token), 0o600))
		if got := said(call(t.Context(), pool, connection)); !strings.Contains(got, c.want) {
			t.Errorf("with %q: %s", c.token, got)
		}
	}
}

func TestOwnStoresAreRefusedUnderAnyName(t *testing.T) {
	pool, links := newPool(t), t.TempDir()
	for i, own := range []string{pool.paths.Connections, pool.paths.Permissions, pool.paths.Audit, pool.paths.Undo()} {
		soft, hard := filepath.Join(links, fmt.Sprint("soft", i)), filepath.Join(links, fmt.Sprint("hard", i))
		must(0, cmp.Or(os.WriteFile(own, nil, 0o600), os.Symlink(own, soft), os.Link(own, hard)))
		for _, path := range []string{own, soft, hard} {
			if err := call(t.Context(), pool, connectionTo(t, path, "")); !fault.Is(err, fault.Refused) {
				t.Errorf("%s gave %s", path, said(err))
			}
		}
	}
}

func TestFileThatBecomesAStoreIsRefused(t *testing.T) {
	pool, connection := newPool(t), connectionTo(t, testdb.SQLite(t).URL, "")
	must(0, call(t.Context(), pool, connection))
	must(0, cmp.Or(os.WriteFile(pool.paths.Audit, nil, 0o600), os.Remove(connection.Database),
		os.Symlink(pool.paths.Audit, connection.Database)))
	if err := call(t.Context(), pool, connection); !fault.Is(err, fault.Refused) {
		t.Errorf("gave %s", said(err))
	}
}

func BenchmarkWarmEngine(b *testing.B) {
	pool, connection := newPool(b), connectionTo(b, "postgres://localhost/shop", "")
	for b.Loop() {
		must(pool.Engine(connection))
	}
}
