package mssql

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	driver "github.com/microsoft/go-mssqldb"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

const numbers = `CREATE TABLE digits (n int); INSERT digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);`

func TestValuesArriveExactly(t *testing.T) {
	s := newServer(t, "")
	session := s.session()
	for expression, want := range map[string]string{
		"CAST(9007199254740993 AS bigint)":                                 `"9007199254740993"`,
		"CAST(255 AS tinyint)":                                             `255`,
		"CAST(1 AS bit)":                                                   `true`,
		"CAST(-12345678901234567890.125 AS decimal(30,4))":                 `"-12345678901234567890.1250"`,
		"CAST('922337203685477.5807' AS money)":                            `"922337203685477.5807"`,
		"CAST(0.1 AS real)":                                                `0.1`,
		"CAST(1e300 AS float)":                                             `1e+300`,
		"CAST('01234567-89AB-CDEF-0123-456789ABCDEF' AS uniqueidentifier)": `"01234567-89AB-CDEF-0123-456789ABCDEF"`,
		"CAST('0001-01-01' AS date)":                                       `"0001-01-01"`,
		"CAST('23:59:59.12' AS time(3))":                                   `"23:59:59.120"`,
		"CAST('2024-03-10 02:30:00.997' AS datetime)":                      `"2024-03-10 02:30:00.997"`,
		"CAST('2024-03-10 02:30:00.123456' AS datetime2(6))":               `"2024-03-10 02:30:00.123456"`,
		"CAST('2024-03-10 02:30:00 -03:30' AS datetimeoffset(0))":          `"2024-03-10 02:30:00 -03:30"`,
		"CAST(0x00ff AS varbinary(9))":                                     `"0x00ff"`,
		"N'𝄞 é'":                                                           `"𝄞 é"`,
		"CAST(NULL AS int)":                                                `null`,
	} {
		page := engine.Page{Limit: 1, Budget: 1000}
		succeed(t, session.Query(t.Context(), engine.Query{SQL: "SELECT " + expression + " AS v"}, &page))
		if got := string(must(page.Finish())(t)); !strings.Contains(got, "[["+want+"]]") {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
	long := strings.Repeat("é", 9000)
	equal(t, s.read("SELECT @p1, @p2, @p3, @p4, @p5, CAST(@p6 AS varbinary(1)), @p7",
		int64(1<<62+1), engine.Decimal("1.50e-20"), "it's", long, []byte{1}, nil, true),
		[][]string{{"4611686018427387905", "0.0000000000000000000150", "it's", long, "\x01", "", "true"}})
}

func TestADocumentArrivesAsOneValue(t *testing.T) {
	rows := newServer(t,
		numbers).read("SELECT a.n AS a, b.n AS b, c.n AS c FROM digits a, digits b, digits c FOR JSON PATH")
	equal(t, []int{len(rows), strings.Count(rows[0][0], "{")}, []int{1, 1000})
}

func TestAReadIsRolledBack(t *testing.T) {
	s := newServer(t, numbers)
	s.read("DELETE FROM digits")
	equal(t, s.Rows(t, "SELECT COUNT(*) FROM digits"), [][]string{{"10"}})
}

func TestAnErrorLeavesTheSessionUsable(t *testing.T) {
	s := newServer(t, numbers)
	session := s.session()
	s.relation(session, "digits")
	for _, sql := range []string{"SELECT nothing FROM digits", "SELECT 1 / (n - 5) FROM digits", "SELECT FROM"} {
		fails(t, session.Query(t.Context(), engine.Query{SQL: sql}, &engine.Strings{}), fault.Database)
		succeed(t, session.Verify(t.Context()))
	}
	session.Close()
	equal(t, s.read("SELECT @@TRANCOUNT"), [][]string{{"1"}})
}

func TestRowsPastTheCapAreNotRead(t *testing.T) {
	s := newServer(t, numbers)
	const billion = "SELECT a.n " +
		"FROM digits a, digits b, digits c, digits d, digits e, digits f, digits g, digits h, digits i"
	for _, sql := range []string{billion, billion + " UNION ALL SELECT 1"} {
		session, page := s.session(), engine.Page{Limit: 3, Budget: 1000}
		s.relation(session, "digits")
		succeed(t, session.Query(t.Context(), engine.Query{SQL: sql, MaxRows: 4}, &page))
		equal(t, []any{page.Count, page.Truncated}, []any{3, true})
		session.Close()
	}
	equal(t, must(s.query(engine.Query{
		SQL: "SELECT COUNT(*) OVER (), n FROM digits ORDER BY n DESC", MaxRows: 1,
	}))(t), [][]string{{"10", "9"}})
}

func TestADeadlineStopsTheStatementOnTheServer(t *testing.T) {
	s, network := throughFakeNetwork(t, numbers)
	tx := s.transaction()
	must(tx.Exec(t.Context(), engine.Query{SQL: "UPDATE digits SET n = 50 WHERE n = 0"}))(t)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	endless := "SELECT SUM(1.0 * a.n * b.n % (c.n + d.n + e.n + f.n + g.n + h.n + i.n + 1)) " +
		"FROM digits a, digits b, digits c, digits d, digits e, digits f, digits g, digits h, digits i"
	if err := tx.Query(ctx, engine.Query{SQL: endless}, &engine.Strings{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	equal(t, network.cancelled.Load(), true)
	fails(t, tx.Commit(t.Context()), fault.Database)
	// This waits for the row's lock, which the statement's transaction holds for as long as it runs.
	s.Exec(t, "SET LOCK_TIMEOUT 10000; UPDATE digits SET n = 60 WHERE n = 0")
}

func TestExplainNeverRunsTheStatement(t *testing.T) {
	s := newServer(t, numbers)
	for _, kind := range []engine.Explain{engine.FullPlan, engine.DiscreetPlan} {
		plan, err := s.query(engine.Query{
			SQL: "DELETE FROM digits WHERE n <> LEN(@p1)", Args: []engine.Value{"a secret"}, Explain: kind,
		})
		if s.IsBabelfish(t) {
			fails(t, err, fault.Refused)
		} else if len(must(plan, err)(t)) == 0 || strings.Contains(plan[0][0], "secret") {
			t.Errorf("got the plan %v", plan)
		}
		equal(t, s.read("SELECT COUNT(*) FROM digits"), [][]string{{"10"}})
	}
}

func TestMasks(t *testing.T) {
	s := newServer(t,
		"CREATE TABLE cards (id int, v varchar(20)); "+
			"INSERT cards VALUES (1, '123456'), (2, '1234'), (3, NULL), (4, '123456');")
	column := *s.relation(s.session(), "cards").Column("v")
	masked := func(style policy.Style, key string) (values []string) {
		fenced := s.Fence("SELECT id, " + s.Mask(style, column, "@p1") + " AS v FROM cards")
		for _, row := range s.read("SELECT ISNULL(CAST(b AS nvarchar(20)), 'NULL') FROM ("+s.Rename(fenced,
			[]string{"a", "b"})+") AS t ORDER BY a", key) {
			values = append(values, row[0])
		}
		return values
	}
	equal(t, masked(policy.Redact, ""), []string{"***", "***", "NULL", "***"})
	equal(t, masked(policy.Last4, ""), []string{"***3456", "***", "NULL", "***3456"})
	hashes := masked(policy.Hash, "key")
	equal(t, []any{
		len(hashes[0]), hashes[0] == hashes[3], hashes[0] == hashes[1], hashes[2],
		hashes[0] == masked(policy.Hash, "other")[0],
	},
		[]any{16, true, false, "NULL", false})
}

func TestTheMaskKeyIsInNoPlan(t *testing.T) {
	mask := dialect{}.Mask(policy.Hash, engine.Column{Name: "v", Type: "int"}, "@p2")
	statement := must(bind("SELECT "+mask+", "+mask+" FROM t WHERE id = @p1", []engine.Value{int64(1), "s3cret"},
		nil))(t)
	call, args := statement.call()
	prelude, query, _ := strings.Cut(fmt.Sprint(args[0].Value), "\n")
	equal(t, strings.Contains(call+prelude+query, "s3cret"), false)
	equal(t, strings.Count(prelude, "INSERT INTO @p2_table VALUES (@p2_copy)"), 1)
	equal(t, []int{strings.Count(query, "@p2"), strings.Count(query, "@p2_table")}, []int{2, 2})
}

func TestAWriteGivesWayToALock(t *testing.T) {
	s := newServer(t, numbers)
	application := connect(t, s.Database).transaction()
	must(application.Exec(t.Context(), engine.Query{SQL: "UPDATE digits SET n = 50 WHERE n = 0"}))(t)
	readersTimeout := s.read("SELECT @@LOCK_TIMEOUT")

	tx := s.transaction()
	_, err := tx.Exec(t.Context(), engine.Query{SQL: "UPDATE digits SET n = 60 WHERE n = 0"})
	want := engine.LockConflict(nil).Error()
	if s.IsBabelfish(t) {
		want = "canceling statement due to lock timeout" // it lacks the error's number
	}
	equal(t, fmt.Sprint(err), want)
	tx.Close()
	equal(t, s.read("SELECT @@LOCK_TIMEOUT"), readersTimeout)

	application.Close()
	tx = s.transaction()
	var inside engine.Strings
	succeed(t, tx.Query(t.Context(), engine.Query{SQL: "SELECT @@LOCK_TIMEOUT"}, &inside))
	equal(t, inside.Rows, [][]string{{fmt.Sprint(engine.LockTimeout.Milliseconds())}})
	succeed(t, tx.Commit(t.Context()))
	tx.Close()
	equal(t, s.read("SELECT @@LOCK_TIMEOUT"), readersTimeout)
}

func TestLockErrorsSayToTryAgain(t *testing.T) {
	conflict := engine.LockConflict(nil).Error()
	equal(t, translate(t.Context(), driver.Error{Number: 1222}, true).Error(), conflict)
	equal(t, translate(t.Context(), driver.Error{Number: 1205}, false).Error(), conflict)
	equal(t, translate(t.Context(), driver.Error{Number: 1222}, false), context.DeadlineExceeded)
}

func TestOptionsApply(t *testing.T) {
	db := *newServer(t, "").Database
	options, _, err := Descriptor.CheckOptions(map[string]string{"App": "reports", "Workstation ID": "desk7"})
	db.Config.Options = must(options, err)(t)
	equal(t, connect(t, &db).read("SELECT APP_NAME(), HOST_NAME()"), [][]string{{"reports", "desk7"}})

	_, err = Open(engine.Config{Options: map[string]string{"application_intent": "ReadOnly"}})
	fails(t, err, fault.Invalid)
}

// fakeNetwork is a Config.Dial that records what it was asked for, and can break its connections.
type fakeNetwork struct {
	sync.Mutex
	server    string
	addresses []string
	conns     []net.Conn
	cancelled atomic.Bool
	silenced  atomic.Int32 // so many of the first connections drop what is sent
}

// watchedConn notes the protocol's attention packet, which cancels a statement.
type watchedConn struct {
	net.Conn
	network *fakeNetwork
	number  int
}

func (c watchedConn) Write(packet []byte) (int, error) {
	if len(packet) == 8 && packet[0] == 6 {
		c.network.cancelled.Store(true)
	}
	if c.number <= int(c.network.silenced.Load()) {
		return len(packet), nil
	}
	return c.Conn.Write(packet)
}

func (n *fakeNetwork) dial(ctx context.Context, network, address string) (net.Conn, error) {
	n.Lock()
	defer n.Unlock()
	n.addresses = append(n.addresses, network+" "+address)
	if network == "udp" {
		ours, browser := net.Pipe()
		go func() {
			_, _ = browser.Read(make([]byte, 1))
			_, _ = io.WriteString(browser,
				"\x05\x00\x00ServerName;DB;InstanceName;SALES;IsClustered;No;Version;16.0;tcp;5555;;")
		}()
		return ours, nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, n.server)
	n.conns = append(n.conns, conn)
	return watchedConn{conn, n, len(n.conns)}, err
}

func (n *fakeNetwork) cut() {
	n.Lock()
	defer n.Unlock()
	for _, conn := range n.conns {
		conn.Close()
	}
}

func throughFakeNetwork(t *testing.T, script string) (*server, *fakeNetwork) {
	t.Helper()
	db := *newServer(t, script).Database
	network := &fakeNetwork{server: net.JoinHostPort(db.Config.Host, strconv.Itoa(db.Config.Port))}
	db.Config.Host, db.Config.Port, db.Config.Instance, db.Config.Dial = "db.invalid", 0, "sales", network.dial
	return connect(t, &db), network
}

func TestANamedInstanceIsFoundThroughDialAndAgainAfterARestart(t *testing.T) {
	s, network := throughFakeNetwork(t, "")
	s.read("SELECT 1")
	s.read("SELECT 1")
	equal(t, network.addresses, []string{"udp db.invalid:1434", "tcp db.invalid:5555"})
	network.cut()
	equal(t, s.read("SELECT 2"), [][]string{{"2"}})
}

func TestSilentConnectionsAreReplacedAfterOneProbe(t *testing.T) {
	s, network := throughFakeNetwork(t, "")
	for _, session := range []engine.Session{s.session(), s.session(), s.session()} {
		session.Close()
	}
	network.silenced.Store(3)
	time.Sleep(1100 * time.Millisecond) // a connection that was used more recently is not probed
	equal(t, s.read("SELECT 1"), [][]string{{"1"}})
	equal(t, len(network.conns), 4)
}

func TestAConnectionThatBreaksAtCommitIsUnknown(t *testing.T) {
	s, network := throughFakeNetwork(t, numbers)
	tx := s.transaction()
	must(tx.Exec(t.Context(), engine.Query{SQL: "DELETE FROM digits"}))(t)
	network.cut()
	fails(t, tx.Commit(t.Context()), fault.Unknown)
	equal(t, len(network.conns), 1)
}

func TestTLSIsNeverSilentlyDropped(t *testing.T) {
	db := *newServer(t, "").Database
	db.Config.TLS = &tls.Config{ServerName: "nobody.invalid", MinVersion: tls.VersionTLS12}
	_, err := connect(t, &db).query(engine.Query{SQL: "SELECT 1"})
	fails(t, err, fault.Unavailable)

	db.Config.TLS.InsecureSkipVerify, db.Config.TLSOptional = true, true
	equal(t, connect(t, &db).read("SELECT 1"), [][]string{{"1"}})

	db.Config.Password = func(context.Context) (string, error) { return "not-the-password", nil }
	_, err = connect(t, &db).query(engine.Query{SQL: "SELECT 1"})
	fails(t, err, fault.Unavailable)
	equal(t, strings.Contains(err.Error(), "not-the-password"), false)
}

func TestASilentServerDoesNotOutlastTheCall(t *testing.T) {
	opened := must(Open(engine.Config{Dial: func(context.Context, string, string) (net.Conn, error) {
		ours, _ := net.Pipe()
		return ours, nil
	}}))(t)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := engine.Write(ctx, opened)
	equal(t, errors.Is(err, context.DeadlineExceeded), true)
}
