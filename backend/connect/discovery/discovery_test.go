package discovery

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"drawbridge/backend/connect"
)

func wantFound(t *testing.T, got []Found, want ...string) {
	t.Helper()
	var lines []string
	for _, found := range got {
		lines = append(lines, strings.TrimSpace(found.Name+" "+found.URL+" "+found.Detail))
	}
	if !slices.Equal(lines, want) {
		t.Errorf("found:\n%s\nwant:\n%s", strings.Join(lines, "\n"), strings.Join(want, "\n"))
	}
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// unhurried runs sources to their end, whatever the machine's load.
func unhurried(t *testing.T, sources ...Source) []Found {
	return runFor(t.Context(), time.Minute, sources)
}

func TestSQLiteFilesAreKnownByTheirHeader(t *testing.T) {
	dir, page := t.TempDir(), sqliteHeader+strings.Repeat("\x00", smallestPage-len(sqliteHeader))
	for _, name := range []string{
		"50% off.db", "a/b/c/deep.data", "a/b/c/d/too-deep.db", ".hidden/x.db", "node_modules/x.db", "own.db",
	} {
		write(t, filepath.Join(dir, name), page)
	}
	write(t, filepath.Join(dir, "text.db"), strings.Repeat("x", smallestPage))
	_ = os.Symlink(dir, filepath.Join(dir, "loop"))

	var paths []string
	skip := func(path string) bool { return filepath.Base(path) == "own.db" }
	for _, found := range unhurried(t, SQLiteFiles([]string{dir, dir, filepath.Join(dir, "missing")}, skip)) {
		connection, _, err := connect.ParseURL(found.URL)
		if err != nil {
			t.Error(err)
		}
		paths = append(paths, connection.Database)
	}
	want := []string{filepath.Join(dir, "50% off.db"), filepath.Join(dir, "a/b/c/deep.data")}
	if !slices.Equal(paths, want) {
		t.Errorf("found %q, want %q", paths, want)
	}
}

func TestODBCFile(t *testing.T) {
	file := write(t, filepath.Join(t.TempDir(), "odbc.ini"), "\uFEFF"+strings.ReplaceAll(`[ODBC Data Sources]
crm = MariaDB ODBC
stray line
[shop]
Driver = /usr/lib/psqlodbcw.so
Servername = db
Port = 5433
Database = shop
UserName = app
Password = hunter2
[crm]
SERVER=db
PORT=0
[hr]
Driver = ODBC Driver 18 for SQL Server
Server = tcp:db\ONE,1444
Trusted_Connection = yes
[other]
Driver = Oracle
Server = db
`, "\n", "\r\n"))
	wantFound(t, unhurried(t, ODBCFile(file), ODBCFile(file+".missing")),
		"crm mysql://db MariaDB ODBC",
		"shop postgres://app@db:5433/shop /usr/lib/psqlodbcw.so",
		"hr sqlserver://db:1444?instance=ONE&authentication=integrated ODBC Driver 18 for SQL Server")
}

func TestListenerIsKnownByProgramOrPort(t *testing.T) {
	for _, c := range []struct {
		program string
		port    int
		want    string
	}{
		{"postgres", 6000, "postgres"}, {"MariaDBd", 5432, "mysql"}, {"sqlservr.exe", 49700, "mssql"},
		{"docker-proxy", 3306, "mysql"}, {"", 1433, "mssql"}, {"mysqld", 33060, ""}, {"sqlservr.exe", 1434, ""},
		{"nginx", 80, ""},
	} {
		if got := engineAt(c.program, c.port); got != c.want {
			t.Errorf("%+v gave %q", c, got)
		}
	}
}

// listenUntilInputEnds is all that a copy of this program does when it goes by the name of a server.
func listenUntilInputEnds() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	go func() {
		if _, err := listener.Accept(); err == nil {
			os.Exit(3)
		}
	}()
	fmt.Println(listener.Addr())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "postgres.exe" {
		listenUntilInputEnds()
		return
	}
	m.Run()
}

func TestListenerIsFoundWithoutConnecting(t *testing.T) {
	self, _ := os.Executable()
	program, err := os.ReadFile(self)
	renamed := filepath.Join(t.TempDir(), "postgres.exe")
	if err := cmp.Or(err, os.WriteFile(renamed, program, 0o700)); err != nil {
		t.Fatal(err)
	}
	server := exec.Command(renamed)
	input, _ := server.StdinPipe()
	output, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	var address string
	_, _ = fmt.Fscanln(output, &address)
	_, port, _ := net.SplitHostPort(address)

	wantFound(t, unhurried(t, Listeners(server.Process.Pid)), "postgres-"+port+" postgres://"+address+" postgres.exe")
	if err := cmp.Or(input.Close(), server.Wait()); err != nil {
		t.Errorf("something connected: %v", err)
	}
}

func TestFailingSourceCostsOnlyItsOwnFinds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, stuck := time.Now(), make(chan struct{})
		defer close(stuck)
		got := Run(t.Context(), []Source{
			func(context.Context, func(Found)) { panic("broken") },
			func(_ context.Context, report func(Found)) {
				report(Found{Name: "early", URL: "a", Source: "port"})
				<-stuck
			},
			func(_ context.Context, report func(Found)) { report(Found{Name: "vague", URL: "b", Source: "port"}) },
			func(_ context.Context, report func(Found)) {
				report(Found{Name: "exact", URL: "b", Source: "registry"})
			},
		})
		wantFound(t, got, "exact b", "early a")
		if time.Since(began) >= 2*time.Second {
			t.Error("it took two seconds of the test's own clock")
		}
	})
}
