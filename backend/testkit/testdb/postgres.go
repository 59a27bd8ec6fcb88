package testdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// Postgres returns a new database, reached as a superuser. PG_BIN names the folder of the server's programs.
func Postgres(t testing.TB) *Database {
	t.Helper()
	server, err := postgresServer()
	if err != nil {
		t.Fatalf("start PostgreSQL: %v", err)
	}
	name := uniqueName("db")
	if err := (postgresAdmin{server, "postgres"}).exec("CREATE DATABASE " + name); err != nil {
		t.Fatal(err)
	}
	return postgresAdmin{server, name}.as("app")
}

var postgresServer = sync.OnceValues(func() (*process, error) {
	bin, err := postgresPrograms()
	if err != nil {
		return nil, err
	}
	server, err := newProcess("postgres")
	if err != nil {
		return nil, err
	}
	data := filepath.Join(server.dir, "data")
	if err := server.run(filepath.Join(bin, "initdb"), "-D", data, "-U", "admin", "-E", "UTF8",
		"--locale=C", "--no-sync", "--auth-local=trust", "--auth-host=scram-sha-256"); err != nil {
		return nil, err
	}
	admin := postgresAdmin{server, "postgres"}
	if err := server.start(func() error { return admin.exec("SELECT 1") }, filepath.Join(bin, "postgres"),
		"-D", data, "-p", strconv.Itoa(server.port), "-k", server.dir, "-c", "listen_addresses=127.0.0.1",
		"-c", "fsync=off", "-c", "full_page_writes=off", "-c", "shared_buffers=32MB",
		"-c", "max_connections=200"); err != nil {
		return nil, err
	}
	return server, admin.exec("CREATE ROLE app LOGIN SUPERUSER PASSWORD '" + password + "'")
})

func postgresPrograms() (string, error) {
	if bin := os.Getenv("PG_BIN"); bin != "" {
		return bin, nil
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb), nil
	}
	return "", errors.New("PostgreSQL is not installed: install it, or set PG_BIN to the folder that holds initdb")
}

type postgresAdmin struct {
	server   *process
	database string
}

func (a postgresAdmin) as(user string) *Database {
	database := local("postgres", a.server.port, a.database, "public", user, a)
	database.URL += "?sslmode=disable"
	return database
}

func (a postgresAdmin) exec(script string) error {
	_, err := a.rows(script)
	return err
}

func (a postgresAdmin) rows(sql string) ([][]string, error) {
	ctx := context.Background()
	const settings = "host='%s' port=%d user=admin dbname=%s timezone=UTC"
	conn, err := pgconn.Connect(ctx, fmt.Sprintf(settings, a.server.dir, a.server.port, a.database))
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, sql).ReadAll()
	var rows [][]string
	for _, result := range results {
		for _, cells := range result.Rows {
			row := make([]string, len(cells))
			for i, cell := range cells {
				row[i] = string(cell)
				if cell == nil {
					row[i] = "NULL"
				}
			}
			rows = append(rows, row)
		}
	}
	return rows, err
}

func (a postgresAdmin) narrow(grants []string) (*Database, error) {
	user := uniqueName("narrow")
	script := fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s';", user, password)
	for _, grant := range grants {
		script += fmt.Sprintf("GRANT %s TO %s;", grant, user)
	}
	return a.as(user), a.exec(script)
}

// restart asks for a fast shutdown, as pg_ctl restart does.
func (a postgresAdmin) restart() error { return a.server.restart(os.Interrupt) }
