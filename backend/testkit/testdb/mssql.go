package testdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/batch"
)

// MSSQL gives a fresh database on the server that DMCP_TEST_MSSQL_URL names, as sqlserver://user:password@host:port.
// The account must be able to create databases and logins. Without that variable, the test is skipped: SQL Server
// cannot be installed from a distribution's packages. Scripts may part their batches with GO.
func MSSQL(t testing.TB) *Database {
	t.Helper()
	address := os.Getenv("DMCP_TEST_MSSQL_URL")
	if address == "" {
		t.Skip("DMCP_TEST_MSSQL_URL names no SQL Server")
	}
	server, err := url.Parse(address)
	if err != nil {
		t.Fatal("DMCP_TEST_MSSQL_URL is not a URL")
	}
	server.Scheme = "sqlserver"
	a := &mssqlAdmin{server: *server, name: mssqlName("test")}
	master, err := a.open("master")
	if err == nil {
		err = persist(master, "CREATE DATABASE "+a.name)
	}
	if err == nil {
		a.db, err = a.open(a.name)
	}
	if err != nil {
		t.Fatalf("make a database on SQL Server: %v", err)
	}
	// The server outlives the tests. Failures are left unreported, as they say nothing of the product.
	t.Cleanup(func() {
		_ = a.db.Close()
		if persist(master, "DROP DATABASE "+a.name) != nil {
			const force = "ALTER DATABASE %[1]s SET SINGLE_USER WITH ROLLBACK IMMEDIATE; DROP DATABASE %[1]s"
			_, _ = master.Exec(fmt.Sprintf(force, a.name))
		}
		for _, login := range a.logins {
			_, _ = master.Exec("DROP LOGIN " + login)
		}
		_ = master.Close()
	})
	secret, _ := server.User.Password()
	return a.database(server.User.Username(), secret)
}

// IsBabelfish tells the stand-in from SQL Server, for the tests of what only one of them does.
func (d *Database) IsBabelfish(t testing.TB) bool {
	t.Helper()
	return d.Engine == "mssql" && strings.HasPrefix(d.Rows(t, "SELECT @@VERSION")[0][0], "Babelfish")
}

// persist tries a statement a few times: a server makes or drops one database at a time.
func persist(db *sql.DB, statement string) (err error) {
	for range 5 {
		if _, err = db.Exec(statement); err == nil {
			break
		}
		time.Sleep(300 * time.Millisecond)
	}
	return err
}

// mssqlName is unique among test processes too, which share the server.
func mssqlName(what string) string {
	return uniqueName(fmt.Sprintf("drawbridge_%s_%d", what, os.Getpid()))
}

type mssqlAdmin struct {
	server url.URL
	name   string
	db     *sql.DB
	logins []string
}

func (a *mssqlAdmin) open(database string) (*sql.DB, error) {
	address, query := a.server, a.server.Query()
	query.Set("database", database)
	address.RawQuery = query.Encode()
	connector, err := mssql.NewConnector(address.String())
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func (a *mssqlAdmin) database(user, secret string) *Database {
	port, _ := strconv.Atoi(a.server.Port())
	address := url.URL{
		Scheme: "sqlserver", User: url.User(user), Host: a.server.Host, Path: a.server.Path,
		RawQuery: "database=" + a.name,
	}
	config := configFor(a.server.Hostname(), port, a.name, user, secret)
	config.Instance = strings.Trim(a.server.Path, "/")
	return &Database{Engine: "mssql", URL: address.String(), Password: secret, Schema: "dbo", Config: config, admin: a}
}

func (a *mssqlAdmin) exec(script string) error {
	ctx := context.Background()
	conn, err := a.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, part := range batch.Split(script, "GO") {
		if strings.TrimSpace(part) == "" {
			continue
		}
		if _, err := conn.ExecContext(ctx, strings.TrimSpace(part)); err != nil {
			return fmt.Errorf("%w\nin the batch: %.200s", err, part)
		}
	}
	return nil
}

func (a *mssqlAdmin) rows(query string) ([][]string, error) {
	return queryRows(a.db, query)
}

func (a *mssqlAdmin) narrow(grants []string) (*Database, error) {
	const secret = "N4rrow:" + password // with what a password policy asks for
	login := mssqlName("narrow")
	a.logins = append(a.logins, login)
	const create = "CREATE LOGIN %[1]s WITH PASSWORD = '%[2]s'\nGO\nCREATE USER %[1]s FOR LOGIN %[1]s\n"
	script := fmt.Sprintf(create, login, secret)
	for _, grant := range grants {
		script += "GO\nGRANT " + grant + " TO " + login + "\n"
	}
	return a.database(login, secret), a.exec(script)
}

func (a *mssqlAdmin) restart() error {
	return errors.New("a server that the tests did not start is not theirs to restart")
}
