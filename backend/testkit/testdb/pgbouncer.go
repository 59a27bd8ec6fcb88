package testdb

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// ThroughPgBouncer returns a PostgreSQL database as it is reached through a new PgBouncer in transaction mode. All of
// its clients share one connection to the server. The settings are further lines for its [pgbouncer] section.
func (d *Database) ThroughPgBouncer(t testing.TB, settings string) *Database {
	t.Helper()
	server, err := startPgBouncer(d, settings)
	if err != nil {
		t.Fatalf("start PgBouncer: %v", err)
	}
	t.Cleanup(func() { server.stop(os.Kill) })
	pooled := local(d.Engine, server.port, d.Config.Database, d.Schema, d.Config.User, d.admin)
	pooled.URL += "?sslmode=disable"
	return pooled
}

func startPgBouncer(d *Database, settings string) (*process, error) {
	server, err := newProcess("pgbouncer")
	if err != nil {
		return nil, err
	}
	configFile, usersFile := filepath.Join(server.dir, "pgbouncer.ini"), filepath.Join(server.dir, "users")
	config := fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
pool_mode = transaction
default_pool_size = 1
%s
`, d.Config.Port, server.port, usersFile, settings)
	users := fmt.Sprintf("%q %q\n", d.Config.User, d.Password)
	for file, content := range map[string]string{configFile: config, usersFile: users} {
		if err := cmp.Or(os.WriteFile(file, []byte(content), 0o600), handOver(file)); err != nil {
			return nil, err
		}
	}
	listens := func() error {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", server.port))
		if err != nil {
			return err
		}
		return conn.Close()
	}
	program, _ := exec.LookPath("pgbouncer") // Debian's is not on a user's PATH
	return server, server.start(listens, cmp.Or(program, "/usr/sbin/pgbouncer"), configFile)
}
