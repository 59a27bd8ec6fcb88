package testdb

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"
)

// MySQL returns a new database, reached with every privilege. MYSQL_BIN names the folder of the programs of
// MySQL or MariaDB. A script may hold routines, with no DELIMITER.
func MySQL(t testing.TB) *Database {
	t.Helper()
	return mysqlDatabase(t, mysqlServer)
}

// MySQLWith is MySQL on a server of its own, started with more options.
func MySQLWith(t testing.TB, options ...string) *Database {
	t.Helper()
	return mysqlDatabase(t, func() (*process, error) {
		server, err := startMySQL(options...)
		if server != nil {
			t.Cleanup(func() { server.stop(os.Kill) })
		}
		return server, err
	})
}

var mysqlServer = sync.OnceValues(func() (*process, error) { return startMySQL() })

func mysqlDatabase(t testing.TB, start func() (*process, error)) *Database {
	t.Helper()
	server, err := start()
	if err != nil {
		t.Fatalf("start MySQL: %v", err)
	}
	name := uniqueName("db")
	if err := (mysqlAdmin{server: server}).exec("CREATE DATABASE " + name); err != nil {
		t.Fatal(err)
	}
	return mysqlAdmin{server, name}.as("app")
}

func startMySQL(options ...string) (*process, error) {
	program, err := mysqlProgram("mariadbd", "mysqld")
	if err != nil {
		return nil, err
	}
	version, err := exec.Command(program, "--version").Output()
	if err != nil {
		return nil, err
	}
	server, err := newProcess("mysql")
	if err != nil {
		return nil, err
	}
	shared := append([]string{"--no-defaults", "--datadir=" + filepath.Join(server.dir, "data"),
		"--tmpdir=" + server.dir, "--innodb-flush-log-at-trx-commit=2",
		"--innodb-buffer-pool-size=64M", "--performance-schema=OFF"}, options...)
	install := append(append([]string{program}, shared...), "--initialize-insecure")
	if strings.Contains(string(version), "MariaDB") {
		shared = append(shared, "--innodb-log-file-size=16M", "--debug-no-sync")
		if install[0], err = mysqlProgram("mariadb-install-db", "mysql_install_db"); err != nil {
			return nil, err
		}
		install = append(append(install[:1], shared...), "--skip-test-db", "--auth-root-authentication-method=normal")
	}
	if err := server.run(install...); err != nil {
		return nil, err
	}
	admin := mysqlAdmin{server: server}
	argv := append(append([]string{program}, shared...), "--socket="+admin.socket(),
		"--port="+strconv.Itoa(server.port),
		"--bind-address=127.0.0.1", "--loose-mysqlx=OFF", "--skip-log-bin", "--skip-name-resolve",
		"--character-set-server=utf8mb4", "--default-time-zone=+00:00", "--max-connections=300")
	if err := server.start(func() error { return admin.exec("DO 1") }, argv...); err != nil {
		return server, err
	}
	return server, admin.exec("CREATE USER app IDENTIFIED BY '" + password +
		"'; GRANT ALL ON *.* TO app WITH GRANT OPTION")
}

func mysqlProgram(names ...string) (string, error) {
	folders := append(filepath.SplitList(os.Getenv("PATH")), "/usr/sbin")
	if bin := os.Getenv("MYSQL_BIN"); bin != "" {
		folders = []string{bin}
	}
	for _, name := range names {
		for _, folder := range folders {
			if program, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
				return program, nil
			}
		}
	}
	return "", errors.New(names[0] +
		" was not found: install MariaDB, or set MYSQL_BIN to the folder that holds mariadbd or mysqld")
}

type mysqlAdmin struct {
	server   *process
	database string
}

func (a mysqlAdmin) socket() string { return filepath.Join(a.server.dir, "socket") }

func (a mysqlAdmin) as(user string) *Database {
	return local("mysql", a.server.port, a.database, a.database, user, a)
}

func (a mysqlAdmin) exec(script string) error {
	_, err := a.rows(script)
	return err
}

func (a mysqlAdmin) rows(script string) ([][]string, error) {
	config := mysql.NewConfig()
	config.User, config.Net, config.Addr, config.DBName = "root", "unix", a.socket(), a.database
	config.MultiStatements, config.Logger = true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	return queryRows(db, strings.TrimRight(script, "; \t\r\n"))
}

func (a mysqlAdmin) narrow(grants []string) (*Database, error) {
	user := uniqueName("narrow")
	script := fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s';", user, password)
	for _, grant := range grants {
		script += fmt.Sprintf("GRANT %s TO %s;", grant, user)
	}
	return a.as(user), a.exec(script)
}

func (a mysqlAdmin) restart() error { return a.server.restart(syscall.SIGTERM) }
