package connect

import (
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
	"drawbridge/backend/testkit/testdb"
)

// knownHostsIn gives the test a home folder and no agent, so that the developer's keys stay out of it.
func knownHostsIn(t *testing.T, lines ...string) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	file := filepath.Join(home, ".ssh", "known_hosts")
	must(0, os.Mkdir(filepath.Dir(file), 0o700))
	must(0, os.WriteFile(file, []byte(strings.Join(lines, "")), 0o600))
	return file
}

func through(t *testing.T, db *testdb.Database, tunnel storage.SSH, secret string) *storage.Connection {
	connection := connectionTo(t, db.URL, db.Password)
	connection.SSH = &tunnel
	if secret != "" {
		tunnel.Auth.Env = "SSH_" + connection.ID
		t.Setenv(tunnel.Auth.Env, secret)
	}
	return connection
}

func TestTunnelSignsIn(t *testing.T) {
	db, server := testdb.Postgres(t), testdb.StartSSH(t, nil, "")
	jump := testdb.StartSSH(t, server, "PasswordAuthentication no")
	knownHostsIn(t, server.KnownHost, jump.KnownHost)
	target, opened := server.Target, "{tunnel "+server.Target+"}"

	wantReport(t, through(t, db, storage.SSH{Target: target, KeyFile: server.KeyFile}, ""), "", opened)
	wantReport(t, through(t, testdb.MySQL(t), storage.SSH{Target: target, KeyFile: server.KeyFile}, ""), "", opened)
	wantReport(t, through(t, db, storage.SSH{Target: target, KeyFile: server.LockedKeyFile}, server.Password), "",
		opened)
	wantReport(t, through(t, db, storage.SSH{Target: target}, server.Password), "", opened)
	wantReport(t, through(t, db, storage.SSH{Target: target, Jumps: []string{jump.Target}, KeyFile: server.KeyFile},
		""), "", opened)

	wantReport(t, through(t, db, storage.SSH{Target: target}, ""), StepTunnel, "did not accept")
	wantReport(t, through(t, db, storage.SSH{Target: target}, "wrong"), StepTunnel, "did not accept")
	wantReport(t, through(t, db, storage.SSH{Target: target, KeyFile: server.LockedKeyFile}, ""), StepTunnel,
		"passphrase")

	socket := filepath.Join(t.TempDir(), "agent")
	agent := exec.CommandContext(t.Context(), "ssh-agent", "-D", "-a", socket)
	must(0, agent.Start())
	t.Cleanup(func() { _ = agent.Wait() })
	t.Setenv("SSH_AUTH_SOCK", socket)
	eventually(t, "the agent takes the key", func() bool {
		return exec.Command("ssh-add", server.KeyFile).Run() == nil
	})
	wantReport(t, through(t, db, storage.SSH{Target: target, Jumps: []string{jump.Target}}, ""), "", opened)
	wantReport(t, through(t, db, storage.SSH{Target: target, KeyFile: server.LockedKeyFile}, ""), "", opened)
}

func TestTunnelFailuresAreNamed(t *testing.T) {
	db, server := testdb.Postgres(t), testdb.StartSSH(t, nil, "")
	strict := testdb.StartSSH(t, server, "AllowTcpForwarding no")
	via := func(target string, jumps ...string) *storage.Connection {
		return through(t, db, storage.SSH{Target: target, Jumps: jumps, KeyFile: server.KeyFile}, "")
	}
	knownHostsIn(t, strict.KnownHost)
	wantReport(t, via(server.Target), StepTunnel, "not in known_hosts")
	wantReport(t, via(strict.Target, server.Target), StepTunnel, "not in known_hosts")
	wantReport(t, via(strict.Target), StepTunnel, "does not allow forwarding")
	wantReport(t, via("tunnel@127.0.0.1:"+strconv.Itoa(closedPort(t))), StepTunnel, "cannot be reached")

	host, _, _ := strings.Cut(server.KnownHost, " ")
	_, otherKey, _ := strings.Cut(strict.KnownHost, " ")
	knownHostsIn(t, host+" "+otherKey)
	wantReport(t, via(server.Target), StepTunnel, "posing")

	knownHostsIn(t, "# signed\n", server.KnownAuthority)
	nowhere := via(server.Target)
	nowhere.Port = closedPort(t)
	wantReport(t, nowhere, StepPort, "cannot reach the database")
}

func TestTunnelReconnectsAndCloses(t *testing.T) {
	db, server, pool := testdb.Postgres(t), testdb.StartSSH(t, nil, ""), newPool(t)
	var wires sync.Map
	relay := listen(t, func(near net.Conn) {
		far := must(net.Dial("tcp", strings.TrimPrefix(server.Target, "tunnel@")))
		wires.Store(near, far)
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
		_ = far.Close()
		wires.Delete(near)
	})
	host, port, _ := net.SplitHostPort(relay)
	_, key, _ := strings.Cut(server.KnownHost, " ")
	connection := through(t, db, storage.SSH{
		Target: "tunnel@" + relay, KeyFile: server.KeyFile, KnownHosts: knownHostsIn(t, "["+host+"]:"+port+" "+key),
	}, "")

	for range 3 {
		if err := call(t.Context(), pool, connection); err != nil {
			t.Fatal(said(err))
		}
		for near := range wires.Range {
			_ = near.(net.Conn).Close()
		}
		eventually(t, "the database sees the tunnel go", hasNoClient(t, db))
	}
	must(0, call(t.Context(), pool, connection))
	pool.Close()
	eventually(t, "the tunnel closes with its engine", func() bool {
		for range wires.Range {
			return false
		}
		return true
	})
}

func TestCancelReachesTheServerThroughATunnel(t *testing.T) {
	db, server := testdb.Postgres(t), testdb.StartSSH(t, nil, "")
	knownHostsIn(t, server.KnownHost)
	connection := through(t, db, storage.SSH{Target: server.Target, KeyFile: server.KeyFile}, "")
	connection.Limits.TimeoutSeconds = 600
	session := must(must(newPool(t).Engine(connection)).Read(t.Context()))
	defer session.Close()
	sleeping := func() bool {
		return db.Rows(t, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")[0][0] == "1"
	}

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- session.Query(ctx, engine.Query{SQL: "SELECT pg_sleep(600)"}, &engine.Strings{}) }()
	eventually(t, "the statement starts", sleeping)
	cancel()
	if err := <-ended; !fault.Is(err, fault.Timeout) {
		t.Errorf("gave %s", said(err))
	}
	eventually(t, "the statement stops", func() bool { return !sleeping() })
}
