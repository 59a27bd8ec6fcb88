package main

import (
	"encoding/csv"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
)

// scriptedDesktop stands where a person would. The browser tests use the real window.
type scriptedDesktop struct {
	desktop
	size        WindowSize
	destination string
}

func (*scriptedDesktop) Emit(string)                                     {}
func (d *scriptedDesktop) Size() WindowSize                              { return d.size }
func (d *scriptedDesktop) ChooseDestination(_, _ string) (string, error) { return d.destination, nil }

func startApp(t *testing.T) (*App, *scriptedDesktop) {
	t.Helper()
	window := &scriptedDesktop{}
	app := newApp(storage.In(t.TempDir()), window)
	t.Cleanup(app.close)
	return app, window
}

func must[Value any](value Value, err error) Value {
	if err != nil {
		panic(err)
	}
	return value
}

// A new binding fails this test until it either refuses under sample data or is listed as harmless.
func TestSampleDataCanWriteNothing(t *testing.T) {
	harmless := strings.Fields(`Alert Approvals Build Check ChooseFile ClientConfig Clients Copy Decide DeletedConnections
		Inspect LockVault LogChart LogRecords LogTools Matches Overview ParseURL PlanUndo Preferences Preview Propose Rules
		SavePreferences Scan ServerStatus SetSample Show StopServer TestClient TestConnection Tokens Tree Vault VerifyLog`)
	app, _ := startApp(t)
	if err := app.SetSample(true); err != nil {
		t.Fatal(err)
	}
	for method, call := range reflect.ValueOf(app).Methods() {
		if slices.Contains(harmless, method.Name) {
			continue
		}
		results := call.Call(each(slices.Collect(call.Type().Ins()), reflect.Zero))
		if err, _ := results[len(results)-1].Interface().(error); err == nil || !strings.Contains(err.Error(), "sample data") {
			t.Errorf("%s did not refuse: %v", method.Name, err)
		}
	}
	overview := must(app.Overview())
	if len(overview.Connections) == 0 || len(must(app.Tokens())) == 0 || len(must(app.LogRecords(LogQuery{Connection: "shop"}, 0, 0)).Records) == 0 {
		t.Errorf("the sample leaves a page empty: %+v", overview)
	}

	dir := app.currentSample().dir
	if err := app.SetSample(false); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the sample's files remain: %v", err)
	}
	if pulse := must(must(app.own()).Pulse(t.Context())); pulse.LastRecord != 0 || len(pulse.Settings.Connections) != 0 {
		t.Errorf("the operator's own stores changed: %+v", pulse)
	}
}

func TestTheWindowKeepsItsSizeAndChoices(t *testing.T) {
	app, window := startApp(t)
	if err := os.WriteFile(app.preferences.path, []byte(`{"window": {"wid`), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := app.preferences.read().Window; got != firstWindow {
		t.Errorf("a damaged file gives %+v", got)
	}
	window.size = WindowSize{Width: 1000, Height: 700}
	app.rememberSize()
	choices := Preferences{Theme: "dark", Page: "logs"}
	if err := app.SavePreferences(choices); err != nil {
		t.Fatal(err)
	}
	window.size = WindowSize{Width: 1920, Height: 1080, Maximised: true}
	app.rememberSize()
	want := remembered{choices, WindowSize{Width: 1000, Height: 700, Maximised: true}}
	if got := newApp(app.paths, window).preferences.read(); got != want {
		t.Errorf("the next run gets %+v, want %+v", got, want)
	}
}

func TestTheFirstFormatOfPreferencesIsRead(t *testing.T) {
	want := remembered{
		Preferences{Theme: "dark", Language: "de-DE", Page: "logs", Listen: "127.0.0.1:9000", GuideDone: true},
		WindowSize{Width: 1000, Height: 700, Maximised: true},
	}
	if got := newApp(storage.In("testdata/format1"), nil).preferences.read(); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestStoresThatCannotOpenAreTriedAgain(t *testing.T) {
	app, _ := startApp(t)
	if err := os.WriteFile(app.paths.Permissions, []byte(strings.Repeat("not a database ", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := app.Overview(); err == nil || !strings.Contains(problemOf(err).Message.English, app.paths.Permissions) {
		t.Fatalf("the problem does not name the file: %v", err)
	}
	if err := os.Remove(app.paths.Permissions); err != nil {
		t.Fatal(err)
	}
	if _, err := app.Overview(); err != nil {
		t.Error(err)
	}
}

func TestTheLogIsPagedAndExportedByItsFilter(t *testing.T) {
	app, window := startApp(t)
	log := must(app.own())
	for i := range 2 * (logPageSize + 1) {
		if err := log.ImportRecord(t.Context(), &audit.Record{Connection: "shop", Outcome: []string{audit.OK, "denied"}[i%2]}); err != nil {
			t.Fatal(err)
		}
	}
	denied := LogQuery{Connection: "shop", Outcome: "denied"}
	first := must(app.LogRecords(denied, 0, 0))
	rest := must(app.LogRecords(denied, first.Records[len(first.Records)-1].ID, 0))
	if len(first.Records) != logPageSize || !first.More || len(rest.Records) != 1 || rest.More {
		t.Errorf("the pages hold %d (more: %t) and %d (more: %t)", len(first.Records), first.More, len(rest.Records), rest.More)
	}
	if cancelled := must(app.ExportLog(denied, "")); cancelled != (Export{}) {
		t.Errorf("a cancelled export gave %+v", cancelled)
	}
	window.destination = filepath.Join(t.TempDir(), "denied.csv")
	export := must(app.ExportLog(denied, ""))
	lines := must(csv.NewReader(strings.NewReader(string(must(os.ReadFile(export.Path))))).ReadAll())
	if export.Count != logPageSize+1 || len(lines) != logPageSize+2 {
		t.Errorf("exported %d records in %d lines", export.Count, len(lines))
	}
}

func TestProblemsKeepWhatTheTranslationNeeds(t *testing.T) {
	err := fault.New(fault.Invalid, "%d rules may %s %q", 2, policy.Select, "t").WithCause(errors.New("the cause"))
	want := `{"code":"invalid","message":{"id":"","args":[2,"select","t"],` +
		`"english":"2 rules may select \"t\""},"cause":"the cause","locked":false}`
	if got := encodeProblem(err); got != want {
		t.Errorf("got %s", got)
	}
	if problem := problemOf(os.ErrPermission); problem.Code != "internal" || problem.Message.English != "permission denied" {
		t.Errorf("an unforeseen error gives %+v", problem)
	}
}
