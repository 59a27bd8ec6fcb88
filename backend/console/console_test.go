package console

import (
	"context"
	"encoding/csv"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
)

type testUser struct {
	ctx    context.Context
	name   string
	sample bool
}

func (u testUser) Actor() admin.Actor                   { return admin.Actor{Client: "test", Identity: u.name} }
func (u testUser) Context() context.Context             { return u.ctx }
func (u testUser) SearchContext(string) context.Context { return u.ctx }
func (u testUser) WantsSample() bool                    { return u.sample }

func startAPI(t *testing.T) *API {
	t.Helper()
	console := New(storage.In(t.TempDir()), "test")
	t.Cleanup(console.Close)
	return console.For(testUser{ctx: t.Context(), name: "ann"})
}

func must[Value any](value Value, err error) Value {
	if err != nil {
		panic(err)
	}
	return value
}

// A new method fails this test until it either refuses under sample data or is listed as harmless.
func TestSampleDataCanWriteNothing(t *testing.T) {
	harmless := strings.Fields(`Approvals Build Check ClientConfig Clients Decide DeletedConnections Inspect
		LockVault LogChart LogRecords LogTools Matches Overview ParseURL PlanUndo Preview Propose Review Rules
		Scan ServerStatus StopServer TestClient TestConnection Tokens Tree Vault VerifyLog Writes`)
	console := New(storage.In(t.TempDir()), "test")
	app := console.For(testUser{ctx: t.Context(), sample: true})
	for method, call := range reflect.ValueOf(app).Methods() {
		if slices.Contains(harmless, method.Name) {
			continue
		}
		results := call.Call(each(slices.Collect(call.Type().Ins()), reflect.Zero))
		err, _ := results[len(results)-1].Interface().(error)
		if err == nil || !strings.Contains(err.Error(), "sample data") {
			t.Errorf("%s did not refuse: %v", method.Name, err)
		}
	}
	overview := must(app.Overview())
	records := must(app.LogRecords(LogQuery{Connection: "shop"}, 0, 0)).Records
	if len(overview.Connections) == 0 || len(must(app.Tokens())) == 0 || len(records) == 0 {
		t.Errorf("the sample leaves a page empty: %+v", overview)
	}
	if pulse := must(must(app.own()).Pulse(t.Context())); pulse.LastRecord != 0 || len(pulse.Settings.Connections) > 0 {
		t.Errorf("the operator's own stores changed: %+v", pulse)
	}
	console.Close()
	if _, err := os.Stat(console.sample.dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the sample's files remain: %v", err)
	}
}

func TestUsersShareNothingButTheStores(t *testing.T) {
	ann := startAPI(t)
	bob := ann.console.For(testUser{ctx: t.Context(), name: "bob"})
	visitor := ann.console.For(testUser{ctx: t.Context(), name: "eve", sample: true})
	sampleRevision := must(visitor.Overview()).Revision
	must(ann.AddToken(TokenDraft{Name: "first"}))
	must(bob.AddToken(TokenDraft{Name: "second"}))
	records := must(ann.LogRecords(LogQuery{}, 0, 0)).Records
	got := each(records, func(r LogRecord) string { return r.Identity })
	if !slices.Equal(got, []string{"bob", "ann"}) {
		t.Errorf("the log names %q", got)
	}
	if overview := must(bob.Overview()); overview.Sample || len(overview.Connections) > 0 {
		t.Errorf("one user's sample reached another: %+v", overview)
	}
	if must(visitor.Overview()).Revision != sampleRevision {
		t.Error("another user's call made the sample reload")
	}
}

func TestAFormKeepsOnlyWhatItsEngineHas(t *testing.T) {
	form := storage.Connection{Host: " ", Instance: "left", User: "ann", Database: "shop", Auth: storage.Auth{Env: "P"}}
	form.Engine = "postgres"
	server := ConnectionDraft{Connection: form, Password: "p", SSHPassword: "s"}.normalized()
	c := server.Connection
	if c.Host != "localhost" || c.Instance != "" || c.User != "ann" || server.SSHPassword != "" {
		t.Errorf("got %+v", server)
	}
	form.Engine = "sqlite"
	file := ConnectionDraft{Connection: form, Password: "p"}.normalized()
	if c := file.Connection; c.Host+c.User+c.Auth.Env+file.Password != "" || !filepath.IsAbs(c.Database) {
		t.Errorf("got %+v", file)
	}
}

func TestStoresThatCannotOpenAreTriedAgain(t *testing.T) {
	app := startAPI(t)
	file := app.console.paths.Permissions
	if err := os.WriteFile(file, []byte(strings.Repeat("not a database ", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := app.Overview(); err == nil || !strings.Contains(problemOf(err).Message.English, file) {
		t.Fatalf("the problem does not name the file: %v", err)
	}
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	if _, err := app.Overview(); err != nil {
		t.Error(err)
	}
}

func TestTheLogIsPagedAndExportedByItsFilter(t *testing.T) {
	app := startAPI(t)
	log := must(app.own())
	for i := range 2 * (logPageSize + 1) {
		record := &audit.Record{Connection: "shop", Outcome: []string{audit.OK, "denied"}[i%2]}
		if err := log.ImportRecord(t.Context(), record); err != nil {
			t.Fatal(err)
		}
	}
	denied := LogQuery{Connection: "shop", Outcome: "denied"}
	first := must(app.LogRecords(denied, 0, 0))
	rest := must(app.LogRecords(denied, first.Records[len(first.Records)-1].ID, 0))
	if len(first.Records) != logPageSize || !first.More || len(rest.Records) != 1 || rest.More {
		t.Errorf("the pages hold %d (more: %t) and %d (more: %t)",
			len(first.Records), first.More, len(rest.Records), rest.More)
	}
	path := filepath.Join(t.TempDir(), "denied.csv")
	count := must(app.ExportLog(denied, path))
	lines := must(csv.NewReader(strings.NewReader(string(must(os.ReadFile(path))))).ReadAll())
	if count != logPageSize+1 || len(lines) != logPageSize+2 {
		t.Errorf("exported %d records in %d lines", count, len(lines))
	}
}

func TestProblemsKeepWhatTheTranslationNeeds(t *testing.T) {
	err := fault.New(fault.Invalid, "%d rules may %s %q", 2, policy.Select, "t").
		WithCause(errors.New("the cause")).WithID("rule.count")
	want := `{"code":"invalid","message":{"id":"rule.count","args":[2,"select","t"],` +
		`"english":"2 rules may select \"t\""},"cause":"the cause","locked":false}`
	if got := EncodeProblem(err); got != want {
		t.Errorf("got %s", got)
	}
	problem := problemOf(os.ErrPermission)
	if problem.Code != "internal" || problem.Message.English != "permission denied" {
		t.Errorf("an unforeseen error gives %+v", problem)
	}
}
