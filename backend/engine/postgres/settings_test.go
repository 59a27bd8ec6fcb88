package postgres

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/testkit/testdb"
)

// application is another client of the database. Its function returns the last cell of a script.
func application(t *testing.T, db *testdb.Database) func(script string) string {
	t.Helper()
	config, err := pgconn.ParseConfig(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	config.Password = db.Password
	conn, err := pgconn.ConnectConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return func(script string) string {
		results, err := conn.Exec(t.Context(), script).ReadAll()
		if err != nil {
			t.Errorf("the application's %s: %v", script, err)
			return ""
		}
		if rows := results[len(results)-1].Rows; len(rows) > 0 {
			return string(rows[0][0])
		}
		return ""
	}
}

func startWrite(t *testing.T, e engine.Engine, sql string) engine.Transaction {
	t.Helper()
	tx, err := engine.Write(t.Context(), e)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tx.Close)
	if _, err := tx.Exec(t.Context(), engine.Query{SQL: sql}); err != nil {
		t.Fatal(err)
	}
	return tx
}

func commit(t *testing.T, e engine.Engine, sql string) {
	t.Helper()
	tx := startWrite(t, e, sql)
	defer tx.Close()
	if err := tx.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func awaitWaiters(t *testing.T, db *testdb.Database, event, count string) {
	t.Helper()
	sql := "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = '" + event + "'"
	for deadline := time.Now().Add(time.Minute); db.Rows(t, sql)[0][0] != count; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("there never were %s waiting on %s", count, event)
		}
	}
}

// onEachRoute runs a test directly, through a PgBouncer that refuses our start-up settings, and through one that
// drops them without a word.
func onEachRoute(t *testing.T, test func(t *testing.T, db *testdb.Database)) {
	t.Run("direct", func(t *testing.T) { test(t, testdb.Postgres(t)) })
	t.Run("PgBouncer", func(t *testing.T) { test(t, testdb.Postgres(t).ThroughPgBouncer(t, "")) })
	t.Run("lenient PgBouncer", func(t *testing.T) {
		db := testdb.Postgres(t)
		dropped := "ignore_startup_parameters = app.tenant,search_path,work_mem"
		for name := range (&database{config: db.Config}).settings() {
			dropped += "," + name
		}
		test(t, db.ThroughPgBouncer(t, dropped))
	})
}

func TestOptionsAreCheckedUnderAnyName(t *testing.T) {
	got, foreign, err := Descriptor.CheckOptions(map[string]string{
		"options": `-c app.Tenant=2 -cwork_mem=1MB --search-path=a,\ b`, "Application Name": "bi", "pgbouncer": "true",
		"connectTimeout": "5000", "charset": "utf-8",
	})
	want := map[string]string{
		"app.tenant": "2", "work_mem": "1MB", "search_path": "a, b", "application_name": "bi",
		"connect_timeout": "5s", "client_encoding": "UTF8",
	}
	if err != nil || !maps.Equal(got, want) || len(foreign) != 1 {
		t.Errorf("got %v, %v, %v", got, foreign, err)
	}
	for _, refused := range []string{
		"ROLE=admin", "options=-c role=admin", "options=--Statement-Timeout=0", "options=-P", "options=-c pooling=1",
		"standard_conforming_strings=off", "jit=on", "client_encoding=SJIS", "channel_binding=required", "typo=1",
		"plpgsql.variable_conflict=use_column", "connect_timeout=soon", "options=-c schema=a -c search_path=b",
	} {
		name, value, _ := strings.Cut(refused, "=")
		if _, _, err := Descriptor.CheckOptions(map[string]string{name: value}); !fault.Is(err, fault.Invalid) {
			t.Errorf("%s: got %v", refused, err)
		}
	}
}

func TestOptionsHoldInReadsAndWrites(t *testing.T) {
	onEachRoute(t, func(t *testing.T, db *testdb.Database) {
		db.Exec(t, "CREATE SCHEMA hr; CREATE TABLE hr.t (seen text)")
		db.Config.Options = map[string]string{"app.tenant": "2", "search_path": "hr", "work_mem": "1MB"}
		e := open(t, db.Config)
		const seen = "concat(current_setting('app.tenant'), current_setting('work_mem'))"
		commit(t, e, "INSERT INTO t SELECT "+seen)
		if got := value(t, e, "SELECT seen || "+seen+" FROM t"); got != "21MB21MB" {
			t.Errorf("got %s", got)
		}
	})
}

func TestTargetSessionAttrsIsApplied(t *testing.T) {
	db := testdb.Postgres(t)
	db.Config.Options = map[string]string{"target_session_attrs": "standby"}
	if _, err := open(t, db.Config).Read(t.Context()); !fault.Is(err, fault.Unavailable) {
		t.Errorf("got %v", err)
	}
}

func TestAPoolersClientsLeaveEachOtherAlone(t *testing.T) {
	db := testdb.Postgres(t).ThroughPgBouncer(t, "")
	db.Exec(t, "CREATE SCHEMA other; CREATE TABLE t (seen text); CREATE TABLE other.t (seen text)")
	db.Config.Options = map[string]string{"app.tenant": "2"}
	app, e := application(t, db), open(t, db.Config)
	app(`CREATE TEMP TABLE t (seen text); SET search_path = other; SET app.tenant = 7; SET bytea_output = escape;
SET session_replication_role = replica; SET statement_timeout = '9s'; SET TimeZone = 'Asia/Tokyo';
SET SESSION AUTHORIZATION pg_monitor; SET ROLE pg_read_all_stats`)
	const state = `concat_ws(' ', session_user, current_user, current_setting('app.tenant'), 'a'::bytea,
  current_setting('session_replication_role'), current_setting('statement_timeout'), current_setting('TimeZone'))`
	const leftovers = "SELECT " + state + ` || current_setting('search_path') || to_regclass('pg_temp.t')
  || (SELECT count(*) FROM pg_prepared_statements)`
	before := app(leftovers)

	commit(t, e, "INSERT INTO t SELECT "+state)
	const want = `app app 2 \x61 origin 30s UTC`
	if got := value(t, e, "SELECT "+state+" FROM t WHERE seen = "+state); got != want {
		t.Errorf("got %s", got)
	}
	db.Exec(t, "ALTER TABLE t ADD more int")
	if err := read(t.Context(), e, engine.Query{SQL: "TABLE t"}, &engine.Strings{}); !errors.Is(err, engine.ErrStale) {
		t.Errorf("after DDL: got %v", err)
	}
	if got := db.Rows(t, "SELECT seen FROM public.t"); len(got) != 1 || got[0][0] != want {
		t.Errorf("wrote %v", got)
	}
	if after := app(leftovers); after != before || !strings.HasPrefix(before, "pg_monitor pg_read_all_stats 7 a") {
		t.Errorf("the application had %s, and now has %s", before, after)
	}
}

func TestCancellingStopsTheStatementOnTheServer(t *testing.T) {
	onEachRoute(t, func(t *testing.T, db *testdb.Database) {
		db.Config.Timeout = time.Hour
		e := open(t, db.Config)
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- read(ctx, e, engine.Query{SQL: "SELECT pg_sleep(3600)"}, &engine.Strings{}) }()
		awaitWaiters(t, db, "PgSleep", "1")
		cancel()
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		awaitWaiters(t, db, "PgSleep", "0")
		value(t, e, "SELECT 1")
	})
}

func TestAWriteYieldsToTheApplication(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0)")
	db.Config.Timeout = time.Hour
	app := application(t, db)
	app("BEGIN; SET deadlock_timeout = '1h'; UPDATE t SET n = 1 WHERE id = 2")
	tx := startWrite(t, open(t, db.Config), "UPDATE t SET n = 2 WHERE id = 1")
	done := make(chan string)
	go func() { done <- app("UPDATE t SET n = 1 WHERE id = 1; COMMIT; SELECT sum(n) FROM t") }()
	awaitWaiters(t, db, "transactionid", "1")

	_, err := tx.Exec(t.Context(), engine.Query{SQL: "UPDATE t SET n = 2 WHERE id = 2"})
	refusal, _ := errors.AsType[*serverError](err)
	if !fault.Is(err, fault.Timeout) || refusal == nil || refusal.code != codeLockNotAvailable {
		t.Errorf("got %v", err)
	}
	if sum := <-done; sum != "2" {
		t.Errorf("the application's sum is %s", sum)
	}
}

func TestACommitThatWaitsForALockIsKnownToHaveFailed(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, `CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1);
CREATE TABLE c (p int REFERENCES p INITIALLY DEFERRED)`)
	application(t, db)("BEGIN; SELECT FROM p WHERE false; UPDATE p SET id = 2")
	err := startWrite(t, open(t, db.Config), "INSERT INTO c VALUES (1)").Commit(t.Context())
	if !fault.Is(err, fault.Timeout) {
		t.Errorf("got %v", err)
	}
}

func TestTheServerLimitsATransactionWhateverTheStatementTimeout(t *testing.T) {
	onEachRoute(t, func(t *testing.T, db *testdb.Database) {
		db.Exec(t, "ALTER DATABASE "+db.Config.Database+" SET deadlock_timeout = '100ms'")
		db.Config.Timeout = time.Hour
		var got engine.Strings
		const sql = `SELECT concat_ws(' ', current_setting('idle_in_transaction_session_timeout'),
  current_setting('tcp_user_timeout'), current_setting('lock_timeout'))`
		err := startWrite(t, open(t, db.Config), "SELECT 1").Query(t.Context(), engine.Query{SQL: sql}, &got)
		if err != nil || got.Rows[0][0] != "30s 30000 50ms" {
			t.Errorf("got %v, %v", got.Rows, err)
		}
	})
}
