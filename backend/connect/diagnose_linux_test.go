package connect

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
	"drawbridge/backend/testkit/testdb"
)

// wantReport checks a test, and that a tool call on the same connection says the same. An empty step is success,
// with words among the details.
func wantReport(t *testing.T, connection *storage.Connection, step Step, words string) {
	t.Helper()
	pool := newPool(t)
	report, err := pool.Test(t.Context(), connection, Secrets{}), call(t.Context(), pool, connection)
	if step == "" {
		if report.Failure != nil || err != nil || !strings.Contains(fmt.Sprint(report.Steps), words) {
			t.Errorf("%s: want success with %q, got %v, %+v; the call: %s", FormatURL(connection), words,
				report.Steps, report.Failure, said(err))
		}
		return
	}
	failure := report.Failure
	if failure == nil || failure.Step != step ||
		!strings.Contains(fmt.Sprint(failure.Message, failure.Hint), words) || failure.Hint.IsZero() {
		t.Errorf("%s: want %s to fail with %q and a hint, got %+v", FormatURL(connection), step, words, failure)
	}
	if !fault.Is(err, fault.Unavailable) || !strings.Contains(said(err), words) {
		t.Errorf("%s: the call gave %s; want %q", FormatURL(connection), said(err), words)
	}
}

func closedPort(t *testing.T) int {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	must(0, listener.Close())
	return listener.Addr().(*net.TCPAddr).Port
}

func TestEachStepIsNamed(t *testing.T) {
	for name, start := range map[string]func(testing.TB) *testdb.Database{
		"postgres": testdb.Postgres, "mysql": testdb.MySQL,
	} {
		t.Run(name, func(t *testing.T) {
			db := start(t)
			with := func(password string, edit func(*storage.Connection)) *storage.Connection {
				connection := connectionTo(t, db.URL, password)
				connection.TLS.Mode = ""
				edit(connection)
				return connection
			}
			wantReport(t, with(db.Password, func(*storage.Connection) {}), "", "{database "+db.Config.Database+"}")
			wantReport(t, with(db.Password, func(c *storage.Connection) { c.Port = closedPort(t) }), StepPort,
				"nothing accepts")
			wantReport(t, with(db.Password, func(c *storage.Connection) {
				c.Host = filepath.Join(t.TempDir(), "none")
			}), StepPort, "socket")
			wantReport(t, with(db.Password, func(c *storage.Connection) { c.TLS.Mode = VerifyFull }), StepTLS, "--tls")
			wantReport(t, with("wrong", func(*storage.Connection) {}), StepSignIn, "user or password")
			wantReport(t, with("", func(c *storage.Connection) { c.Auth.Env = "NO_SUCH_PASSWORD" }), StepSignIn,
				"NO_SUCH_PASSWORD")
			wantReport(t, with(db.Password, func(c *storage.Connection) { c.Database = "absent" }), StepDatabase,
				"does not exist")

			nameless := newPool(t).Test(t.Context(), with("wrong", func(c *storage.Connection) { c.User = "" }),
				Secrets{})
			if nameless.Failure == nil || !strings.Contains(nameless.Failure.Detail, systemUser()) {
				t.Errorf("without a user: %+v", nameless.Failure)
			}
			unsaved := with("", func(*storage.Connection) {})
			report := newPool(t).Test(t.Context(), unsaved, Secrets{Password: db.Password})
			if report.Failure != nil || report.Version == "" {
				t.Errorf("with a given password: %+v, %+v", report, report.Failure)
			}
		})
	}
}

func TestMissingGrantsAreListed(t *testing.T) {
	db := testdb.MySQL(t)
	db.Exec(t, "CREATE TABLE orders (id int PRIMARY KEY)")
	narrow := db.Narrow(t, "SELECT ON orders")
	report := newPool(t).Test(t.Context(), connectionTo(t, narrow.URL, narrow.Password), Secrets{})
	if report.Failure != nil || !strings.Contains(strings.Join(report.MissingGrants, "\n"), ";\nGRANT") {
		t.Errorf("got %+v, %+v", report, report.Failure)
	}
}

func TestNameThatDoesNotResolve(t *testing.T) {
	usual := net.DefaultResolver
	defer func() { net.DefaultResolver = usual }()
	net.DefaultResolver = &net.Resolver{
		PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed },
	}
	for _, scheme := range []string{"postgres", "mysql", "mssql"} {
		wantReport(t, connectionTo(t, scheme+"://app@db.invalid/shop", ""), StepName, "cannot be resolved")
	}
}

func TestPortOfSomethingElse(t *testing.T) {
	address := listen(t, func(conn net.Conn) { _ = conn.Close() })
	for _, scheme := range []string{"postgres", "mysql", "mssql"} {
		report := newPool(t).Test(t.Context(), connectionTo(t, scheme+"://app@"+address+"/shop", ""), Secrets{})
		if report.Failure == nil || report.Failure.Step != StepPort ||
			!strings.Contains(report.Failure.Hint.String(), "right engine") {
			t.Errorf("%s: got %+v", scheme, report.Failure)
		}
	}
}

func TestSQLiteFileThatIsGoneOrNoDatabase(t *testing.T) {
	connection := connectionTo(t, testdb.SQLite(t).URL, "")
	wantReport(t, connection, "", "database")
	for _, spoil := range []func() error{
		func() error { return os.WriteFile(connection.Database, []byte(strings.Repeat("text ", 500)), 0o600) },
		func() error { return os.Remove(connection.Database) },
	} {
		must(0, spoil())
		report := newPool(t).Test(t.Context(), connection, Secrets{})
		if report.Failure == nil || report.Failure.Step != StepDatabase {
			t.Errorf("got %+v", report.Failure)
		}
	}
}

func TestCertificatesSocketsAndKerberos(t *testing.T) {
	server := testdb.StartSecurePostgres(t)
	to := func(userAtHost, settings string) *storage.Connection {
		password := ""
		if strings.HasPrefix(userAtHost, "app@") {
			password = server.Password
		}
		return connectionTo(t, fmt.Sprintf("postgres://%s:%d/postgres?%s", userAtHost, server.Port, settings), password)
	}
	trusting := "sslrootcert=" + server.CAFile

	t.Run("TLS", func(t *testing.T) {
		wantReport(t, to("app@localhost", trusting), "", "TLS 1.3, verify-full")
		wantReport(t, to("app@127.0.0.1", trusting+"&sslmode=verify-ca"), "", "verify-ca")
		wantReport(t, to("app@127.0.0.1", "sslmode=require"), "", "require")
		wantReport(t, to("app@127.0.0.1", ""), "", "TLS 1.3, prefer")
		wantReport(t, to("app@127.0.0.1", trusting), StepTLS, "another host name")
		wantReport(t, to("app@localhost", "sslmode=verify-full"), StepTLS,
			"(--tls-ca FILE), check the authority but not the name (--tls verify-ca), or")
		wantReport(t, to("app@localhost", "sslmode=verify-ca&sslrootcert="+server.OtherCAFile), StepTLS,
			"trusted authority")
		wantReport(t, to("app@localhost", "sslrootcert="+server.KeyFile), StepTLS, "holds no certificate")
		wantReport(t, to("app@localhost", "sslmode=disable"), StepTLS, "without TLS")
	})
	t.Run("client certificate", func(t *testing.T) {
		wantReport(t, to("certified@localhost", trusting+"&sslcert="+server.CertFile+"&sslkey="+server.KeyFile), "",
			"{sign-in certified}")
		wantReport(t, to("certified@localhost", trusting), StepTLS, "--tls-cert")
		wantReport(t, to("certified@localhost", trusting+"&sslcert="+server.OtherCAFile+"&sslkey="+server.KeyFile),
			StepTLS, "matching")
	})
	t.Run("files saved with a byte order mark", func(t *testing.T) {
		marked := filepath.Join(t.TempDir(), "ca.pem")
		must(0, os.WriteFile(marked, []byte("\uFEFF"+
			strings.ReplaceAll(string(must(os.ReadFile(server.CAFile))), "\n", "\r\n")), 0o600))
		wantReport(t, to("app@localhost", "sslrootcert="+marked), "", "verify-full")
	})
	t.Run("socket", func(t *testing.T) {
		wantReport(t, to("app@localhost", "host="+server.SocketDir), "", ".s.PGSQL.")
	})
	t.Run("Kerberos", func(t *testing.T) {
		integrated := trusting + "&authentication=integrated"
		t.Setenv("KRB5_CONFIG", server.Kerberos.Config)
		t.Setenv("KRB5CCNAME", server.Kerberos.Cache)
		wantReport(t, to("kerberized@localhost", integrated), "", "{sign-in kerberized}")
		wantReport(t, to("kerberized@127.0.0.1", "authentication=integrated&krbspn=postgres/localhost"), "",
			"{sign-in kerberized}")
		wantReport(t, to("kerberized@localhost", integrated+"&krbsrvname=other"), StepSignIn,
			"no ticket for the database")

		// A Windows server differs in one byte: it asks for SSPI.
		asWindows := listen(t, func(near net.Conn) {
			far := must(net.Dial("tcp", fmt.Sprint("127.0.0.1:", server.Port)))
			defer far.Close()
			go func() { _, _ = io.Copy(far, near) }()
			request := make([]byte, 9)
			if _, err := io.ReadFull(far, request); err == nil {
				_, _ = near.Write(append(request[:8], 9))
				_, _ = io.Copy(near, far)
			}
		})
		wantReport(t, connectionTo(t, "postgres://kerberized@"+asWindows+
			"/postgres?sslmode=disable&authentication=integrated&krbspn=postgres/localhost", ""),
			"", "{sign-in kerberized}")

		cut := filepath.Join(t.TempDir(), "tickets")
		t.Setenv("KRB5CCNAME", cut)
		wantReport(t, to("kerberized@localhost", integrated), StepSignIn, "kinit")
		must(0, os.WriteFile(cut, must(os.ReadFile(strings.TrimPrefix(server.Kerberos.Cache, "FILE:")))[:70], 0o600))
		wantReport(t, to("kerberized@localhost", integrated), StepSignIn, "kinit")
	})
}
