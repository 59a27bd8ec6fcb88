package suite

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/backend/admin"
	"drawbridge/backend/connect"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/mcp/tools"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
	"drawbridge/backend/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

type engineUnderTest struct {
	name string
	open func(testing.TB) *testdb.Database
}

var engines = []engineUnderTest{
	{"sqlite", testdb.SQLite},
	{"postgres", testdb.Postgres},
	{"mysql", testdb.MySQL},
	{"mssql", testdb.MSSQL},
}

func onEveryEngine(t *testing.T, test func(*testing.T, engineUnderTest)) {
	t.Parallel()
	for _, e := range engines {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			test(t, e)
		})
	}
}

const connectionName = "library"

// product is the whole product, with stores of its own, on one database.
type product struct {
	t        *testing.T
	db       *testdb.Database
	admin    *admin.Admin
	operator *operator
}

// operator stands in for the person who approves writes.
type operator struct {
	answer    string // approves, declines, or anything else for absent
	meanwhile func()
	asked     *approval.Request
}

func (o *operator) Ask(_ context.Context, request *approval.Request) (approval.Verdict, error) {
	if o.answer != "approves" && o.answer != "declines" {
		return approval.Verdict{}, fault.New(fault.NeedsApproval, "nobody is attached")
	}
	o.asked = request
	if o.meanwhile != nil {
		o.meanwhile()
		o.meanwhile = nil
	}
	return approval.Verdict{Approved: o.answer == "approves", By: "terminal"}, nil
}

// newLibrary starts the product on a database with the fixtures.
func newLibrary(t *testing.T, e engineUnderTest) *product {
	t.Helper()
	p := newProduct(t, e)
	for _, name := range []string{"common", e.name} {
		p.db.Exec(t, string(must(os.ReadFile(filepath.Join("testdata", "fixtures", name+".sql")))(t)))
	}
	return p
}

func newProduct(t *testing.T, e engineUnderTest) *product {
	t.Helper()
	p := &product{t: t, db: e.open(t), operator: &operator{}}
	p.admin = must(admin.Open(storage.In(t.TempDir()), admin.Options{Approver: p.operator}))(t)
	must(p.admin.AddConnection(t.Context(), connectionTo(t, p.db), admin.Passwords{}))(t)
	t.Cleanup(func() {
		check(t, p.admin.RemoveConnection(context.Background(), connectionName)) // a mask's key may be in the keyring
		check(t, p.admin.Close())
	})
	return p
}

func connectionTo(t *testing.T, db *testdb.Database) storage.Connection {
	connection, _, err := connect.ParseURL(db.URL)
	check(t, err)
	connection.Name = connectionName
	if db.Password != "" {
		connection.Auth.Env = "SUITE_PASSWORD_" + strings.ToUpper(db.Engine)
		check(t, os.Setenv(connection.Auth.Env, db.Password)) // t.Setenv rules out parallel tests
	}
	return connection
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v (cause: %v)", err, fault.From(err).Cause)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func (p *product) configure(edit func(*storage.Connection)) {
	connection := must(p.admin.Connection(context.Background(), connectionName))(p.t)
	edit(connection)
	must(p.admin.UpdateConnection(p.t.Context(), *connection, admin.Passwords{}))(p.t)
}

// rule adds one rule for each of the names, which commas separate.
func (p *product) rule(effect policy.Effect, kind, names, actions string) {
	p.t.Helper()
	changes := admin.RuleChanges{Seen: true}
	for name := range strings.SplitSeq(names, ",") {
		if policy.Kind(kind).InSchema() && !strings.Contains(name, ".") {
			name = p.db.Schema + "." + name
		}
		rule := must(admin.ParseRule(effect, kind, name, actions))(p.t)
		rule.Connection = connectionName
		changes.Rules = append(changes.Rules, rule)
	}
	must(p.admin.ChangeRules(p.t.Context(), changes))(p.t)
}

func (p *product) shield(shields ...policy.Shield) {
	p.t.Helper()
	for i := range shields {
		shields[i].Connection, shields[i].Schema = connectionName, p.db.Schema
	}
	must(p.admin.ChangeRules(p.t.Context(), admin.RuleChanges{Shields: shields, Seen: true}))(p.t)
}

type object = map[string]any

// reply is a tool's answer, with its numbers as they were written.
type reply struct {
	text string
	json object
}

func decode(t testing.TB, text string, into any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
}

// code is empty for a success.
func (r reply) code() string {
	failure, _ := r.json["error"].(object)
	code, _ := failure["code"].(string)
	return code
}

func (r reply) wrote() bool {
	return r.json["affected"] != nil && r.json["affected"] != json.Number("0") && r.json["preview"] == nil
}

func (p *product) call(ctx context.Context, tool string, arguments object) reply {
	p.t.Helper()
	if tool != "list-connections" {
		arguments["connection"] = connectionName
	}
	p.operator.asked = nil
	var raw bytes.Buffer
	encoder := json.NewEncoder(&raw)
	encoder.SetEscapeHTML(false)
	check(p.t, encoder.Encode(arguments))
	answer := tools.Call(ctx, p.admin.Gate(), gate.Caller{Client: "suite", Identity: "stdio"}, tool, raw.Bytes())
	r := reply{text: string(answer.JSON)}
	if decode(p.t, r.text, &r.json); answer.Failed != (r.code() != "") {
		p.t.Fatalf("failed is %v for %s", answer.Failed, r.text)
	}
	return r
}

func (p *product) read(sql string) reply {
	p.t.Helper()
	return p.call(p.t.Context(), "run-read-query", object{"sql": sql})
}

func (p *product) lastRecord() audit.Record {
	return must(p.admin.Records(p.t.Context(), audit.Filter{}, 1))(p.t)[0]
}

// undo takes back the write that gave the reply.
func (p *product) undo(write reply) error {
	id, _ := write.json["undo_id"].(json.Number)
	number, err := id.Int64()
	if err != nil {
		return fault.New(fault.Refused, "the write cannot be undone: %s", write.text)
	}
	return p.admin.UndoWrite(p.t.Context(), number)
}
