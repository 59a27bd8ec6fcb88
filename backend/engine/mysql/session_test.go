package mysql

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/testkit/testdb"
)

// everyType has one awkward value of each type, and what a reply makes of it.
func everyType() [][3]string {
	return [][3]string{
		{"tinyint(1)", "-128", "-128"},
		{"mediumint", "-8388608", "-8388608"},
		{"int(6) zerofill", "42", "42"},
		{"bigint unsigned", "18446744073709551615", `"18446744073709551615"`},
		{"decimal(40, 10)", "123456789012345678901234567890.5", `"123456789012345678901234567890.5000000000"`},
		{"double", "0.1", "0.1"},
		{"bit(64)", "0xFFFFFFFFFFFFFFFF", `"18446744073709551615"`},
		{"bit(9)", "49", "49"},
		{"year", "0", "0"},
		{"date", "'0000-00-00'", `"0000-00-00"`},
		{"datetime(3)", "'2024-03-00 02:30:00.120'", `"2024-03-00 02:30:00.120"`},
		{"timestamp NULL", "'2024-03-10 00:00:00'", `"2024-03-10 00:00:00"`},
		{"time(6)", "'-838:59:58.000001'", `"-838:59:58.000001"`},
		{"varchar(20)", `'é😀\'\\\0\Z '`, `"é😀'\\\u0000\u001a "`},
		{"char(4) CHARACTER SET latin1", "'NULL'", `"NULL"`},
		{"varchar(4) COLLATE utf8mb4_bin", "''", `""`},
		{"enum('2', '1')", "'1'", `"1"`},
		{"set('a', 'b')", "'a,b'", `"a,b"`},
		{"binary(3)", "0x00FF", `"0x00ff00"`},
		{"blob", "''", `"0x"`},
		{"json", `'{"n": 12345678901234567890}'`, `{"n":12345678901234567890}`},
		{"point", "point(0, 0)", `"0x00000000010100000000000000000000000000000000000000"`},
		{"float", "1.2345678", "1.2345678"},
	}
}

func everyTypeFixture(t *testing.T) (f fixture, columns, replies []string) {
	var definitions, values []string
	for i, c := range everyType() {
		columns, replies = append(columns, "c"+string(rune('a'+i))), append(replies, c[2])
		definitions, values = append(definitions, columns[i]+" "+c[0]), append(values, c[1])
	}
	return newFixture(t, "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'; CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, "+
		strings.Join(definitions, ", ")+
		"); INSERT INTO t VALUES (0, "+strings.Join(values, ", ")+"); INSERT INTO t (id) VALUES (1)"), columns, replies
}

func TestValuesAreExact(t *testing.T) {
	f, columns, replies := everyTypeFixture(t)
	want := func(n int) string {
		return "[[" + strings.Join(replies[:n], ",") + "],[null" + strings.Repeat(",null", n-1) + "]]"
	}
	last := len(columns) - 1
	f.db.Exec(t, "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'; CREATE TABLE u LIKE t; INSERT INTO u SELECT * FROM t;"+
		"ALTER TABLE u DROP "+columns[last])
	s := f.read()
	f.relation(s, "u")
	text, err := pageOf(t, s, engine.Query{SQL: "SELECT " + strings.Join(columns[:last], ", ") + " FROM u ORDER BY id"})
	same(t, []any{text, err}, []any{want(last), nil})

	f.relation(s, "t") // which shows the FLOAT, so the rows come in binary
	for range 2 {
		rows, err := pageOf(t, s, engine.Query{SQL: "SELECT " + strings.Join(columns, ", ") + " FROM t ORDER BY id"})
		must(t, err)
		same(t, rows, want(last+1))
	}
	const computed = "SELECT max(ch), (SELECT ch FROM t WHERE id = 0), json_object('a', 1) FROM t"
	rows, err := pageOf(t, s, engine.Query{SQL: computed})
	must(t, err)
	same(t, []string{rows, f.rows(computed)}, []string{`[[49,49,{"a":1}]]`, `[[49,49,{"a":1}]]`})
}

func TestParametersKeepTheirPrecision(t *testing.T) {
	f := newFixture(t, "")
	same(t, f.rows("SELECT ? + 1, 1-?, ? + 0, ?, ?, ?, ?, '?' /* ? */, ? LIMIT ?",
		int64(9007199254740992), int64(-1), engine.Decimal("12345678901234567890.123456789"), engine.Decimal("1.5e-20"),
		"'; \\' \x00?", []byte{0, 255}, nil, true, int64(1)),
		`[["9007199254740993",2,"12345678901234567890.123456789","0.000000000000000000015",`+
			`"'; \\' \u0000?","0x00ff",null,"?",1]]`)
	_, err := f.page(engine.Query{SQL: "SELECT ?", Args: []engine.Value{engine.Decimal("1 OR 1")}})
	same(t, fault.Is(err, fault.Invalid), true)
	_, err = f.page(engine.Query{SQL: "SELECT ?", Args: []engine.Value{strings.Repeat("x", f.server.Load().maxPacket)}})
	same(t, fault.Is(err, fault.Refused), true)
}

func TestTheSessionDefendsItself(t *testing.T) {
	f := newFixture(t, "CREATE TABLE t (n int) ENGINE = MyISAM;"+
		" CREATE FUNCTION w() RETURNS int BEGIN INSERT INTO t VALUES (1); RETURN 1; END")
	f.write().Close() // the same connection serves what follows
	for _, sql := range []string{"INSERT INTO t VALUES (1)", "SELECT w()", "DROP TABLE t", "SELECT 1; SELECT 2",
		"LOAD DATA LOCAL INFILE 'f' INTO TABLE t"} {
		if _, err := f.page(engine.Query{SQL: sql}); err == nil {
			t.Errorf("%s ran", sql)
		}
	}
	same(t, f.rows("SELECT count(*) FROM t"), "[[0]]")
}

const thousand = `CREATE TABLE n (n int PRIMARY KEY);
	INSERT INTO n WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 1000) SELECT n FROM r;`

// awaitQuiet fails unless the database's statements stop soon.
func (f fixture) awaitQuiet() {
	f.t.Helper()
	for range 200 {
		if len(f.db.Rows(f.t, "SELECT 1 FROM information_schema.PROCESSLIST WHERE DB = DATABASE()"+
			" AND INFO LIKE '%n a, n b%' AND ID <> CONNECTION_ID()")) == 0 {
			return
		}
		time.Sleep(25 * time.Millisecond)
	}
	f.t.Fatal("the statement still runs")
}

func TestTheCapStopsTheServer(t *testing.T) {
	f := newFixture(t, thousand+`CREATE FUNCTION total() RETURNS int BEGIN
		DECLARE v, total int DEFAULT 0; DECLARE c CURSOR FOR SELECT n FROM n;
		DECLARE EXIT HANDLER FOR NOT FOUND RETURN total;
		OPEN c; LOOP FETCH c INTO v; SET total = total + 1; END LOOP; END`)
	const billions = "SELECT 1 FROM n a, n b, n c, n d"
	for sql, want := range map[string]string{
		billions:                                                                  "[[1],[1]]",
		billions + " LIMIT 999999999999":                                          "[[1],[1]]",
		billions + " LIMIT 5, 999999999999;":                                      "[[1],[1]]",
		"(" + billions + " LIMIT 999999999999)":                                   "[[1],[1]]",
		"(SELECT n FROM n ORDER BY n DESC LIMIT 1)":                               "[[1000]]",
		"(SELECT 1 FROM n LIMIT 1) UNION ALL (SELECT 2 FROM n) -- all":            "[[1],[2]]",
		"SELECT n FROM n ORDER BY n LIMIT 1 OFFSET 10":                            "[[11]]",
		"SELECT count(*), total() FROM (SELECT n FROM n UNION SELECT n FROM n) x": "[[1000,1000]]",
	} {
		s := f.read()
		f.resolve(s, sql)
		for range 2 {
			rows, err := pageOf(t, s, engine.Query{SQL: sql, MaxRows: 3})
			must(t, err)
			same(t, rows, want)
		}
		s.Close()
	}
	f.awaitQuiet()

	s := f.read()
	f.resolve(s, billions)
	f.db.Exec(t, "ALTER TABLE n ADD m int")
	if rows, err := pageOf(t, s, engine.Query{SQL: billions}); !errors.Is(err, engine.ErrStale) || rows != "[]" {
		t.Errorf("an endless result of a changed table gave %.20s, %v", rows, err)
	}
	f.awaitQuiet()
}

type cellSink struct{ cells []engine.Cell }

func (*cellSink) Columns([]string) {}

func (s *cellSink) Row(cells []engine.Cell) bool {
	for _, cell := range cells {
		cell.Bytes = []byte(string(cell.Bytes))
		s.cells = append(s.cells, cell)
	}
	return true
}

func TestHugeCellsAreCut(t *testing.T) {
	var sink cellSink
	query := engine.Query{SQL: "SELECT repeat('a', 9000000), repeat('b', 9000000), 7", MaxCell: 1000}
	must(t, newFixture(t, "").read().Query(t.Context(), query, &sink))
	same(t, []any{len(sink.cells[1].Bytes), sink.cells[1].Cut, string(sink.cells[2].Bytes), sink.cells[2].Cut},
		[]any{1000, true, "7", false})
}

func TestTimeoutsAndCancelsStopTheServer(t *testing.T) {
	f := newFixture(t, thousand)
	slow := engine.Query{SQL: "SELECT sum(a.n + b.n + c.n + d.n) FROM n a, n b, n c, n d"}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	same(t, f.read().Query(ctx, slow, &engine.Strings{}), context.DeadlineExceeded)
	f.awaitQuiet()

	f.db.Config.Timeout = 300 * time.Millisecond
	_, err := fixtureOn(t, f.db).page(slow)
	same(t, fault.Is(err, fault.Timeout), true)
}

// countingConn counts the times that the client waits for the server after sending to it.
type countingConn struct {
	net.Conn
	sent  bool
	trips *atomic.Int64
}

func (l *countingConn) Write(data []byte) (int, error) {
	l.sent = true
	return l.Conn.Write(data)
}

func (l *countingConn) Read(data []byte) (int, error) {
	if l.sent {
		l.sent = false
		l.trips.Add(1)
	}
	return l.Conn.Read(data)
}

func TestRoundTripsOfAWarmRead(t *testing.T) {
	db := testdb.MySQL(t)
	db.Exec(t, threeTables+`CREATE VIEW v AS SELECT id FROM b; CREATE FUNCTION f() RETURNS int RETURN 1;
		CREATE TABLE measures (size float)`)
	var trips atomic.Int64
	db.Config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		dialed, err := new(net.Dialer).DialContext(ctx, network, address)
		return &countingConn{Conn: dialed, trips: &trips}, err
	}
	f := fixtureOn(t, db)
	for sql, want := range map[string]int{
		"SELECT count(*) FROM a WHERE id > ?":             2,
		"SELECT count(*) FROM a, v WHERE a.id > ?;":       2,
		"SELECT count(*) * f() FROM a WHERE id > ?":       3,
		"SELECT count(*) FROM measures WHERE size > ?":    3,
		"SELECT count(*) FROM a WHERE s = ';' AND id > ?": 3,
	} {
		for limit := range 3 {
			s := f.read()
			s.conn.awaitRollback()
			trips.Store(0)
			f.resolve(s, sql)
			rows, err := pageOf(t, s, engine.Query{SQL: sql, Args: []engine.Value{int64(limit)}, MaxRows: 5 + limit})
			must(t, err)
			same(t, rows, "[[0]]")
			if limit > 0 {
				same(t, []any{sql, trips.Load(), s.conn.inTransaction}, []any{sql, want, want > 2})
			}
			s.Close()
		}
	}
}

func TestALostConnectionIsReplaced(t *testing.T) {
	f := newFixture(t, "")
	for _, use := range []func(){func() { same(t, f.rows("SELECT 1"), "[[1]]") }, func() { f.write().Close() }} {
		f.db.Exec(t, "KILL "+strings.Trim(f.rows("SELECT CONNECTION_ID()"), "[]"))
		use()
	}
	f.db.Config.Password = func(context.Context) (string, error) { return "wrong", nil }
	opened, err := Open(f.db.Config)
	must(t, err)
	_, err = opened.Read(t.Context())
	same(t, fault.Is(err, fault.Unavailable) && strings.Contains(err.Error(), "Access denied"), true)
}

func TestMasksAndFence(t *testing.T) {
	f := newFixture(t, `CREATE TABLE t (id int PRIMARY KEY, s varchar(20) CHARACTER SET latin1, open bool);
		INSERT INTO t VALUES (1, 'abcdé', 1), (2, 'abcd', 1), (3, NULL, 1), (4, 'closed', 0)`)
	column := engine.Column{Name: "s", Class: engine.TextClass}
	masks := "SELECT " + f.Mask(policy.Redact, column, "") + ", " + f.Mask(policy.Last4, column, "") + ", " +
		f.Mask(policy.Hash, column, "?")
	same(t, f.rows(masks+" FROM t WHERE open ORDER BY id", "key"),
		`[["***","***bcdé","73fa634917d84a87"],["***","***","c09ca63950d09de3"],[null,null,null]]`)
	plan := f.rows("EXPLAIN FORMAT=JSON SELECT 1 FROM t WHERE "+f.Mask(policy.Hash, column, "?")+" = 'x'", "the key")
	same(t, []any{strings.Contains(plan, "sha2"), strings.Contains(plan, "the key")}, []any{true, false})

	// Without the fence, this predicate raises an error on the filtered row.
	const probe = " x WHERE exp(IF(x.s = 'closed', 1000, 0)) > 0"
	visible := "SELECT id, s FROM t WHERE (SELECT open FROM t u WHERE u.id = t.id)"
	same(t, f.rows("SELECT count(*) FROM ("+f.Fence(visible)+")"+probe), "[[3]]")
	_, err := f.page(engine.Query{SQL: "SELECT count(*) FROM (SELECT id, s FROM t)" + probe})
	same(t, err, "DOUBLE value is out of range")
	plan, err = f.page(engine.Query{SQL: "SELECT * FROM (" + f.Fence("SELECT id FROM t WHERE open") +
		") x WHERE id = 4", Explain: engine.DiscreetPlan})
	must(t, err)
	if !strings.Contains(plan, `"DERIVED","t","ALL"`) {
		t.Errorf("the condition went through the fence: %s", plan)
	}
}

func BenchmarkWarmRead(b *testing.B) {
	f := newFixture(b, thousand)
	for name, sql := range map[string]string{"row": "SELECT n FROM n WHERE n = 5",
		"thousand": "SELECT n, concat('row ', n) FROM n"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s, err := f.Read(b.Context())
				must(b, err)
				f.resolve(s, sql)
				must(b, s.Query(b.Context(), engine.Query{SQL: sql, MaxRows: 1001},
					&engine.Page{Limit: 1000, Budget: 1 << 20}))
				s.Close()
			}
		})
	}
}
