package main

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const connection = "shop"

// server is one of the three programs, set up for one database.
type server struct {
	name    string
	command func() *exec.Cmd
	read    func(c *client, q query) reply
}

func command(env []string, argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(append(os.Environ(), "TZ=UTC"), env...)
	return cmd
}

// installation is a set of Drawbridge's stores with one connection.
type installation struct {
	run         *run
	binary, dir string
	database    database
}

// install allows reading every table and view, and changes no setting.
func (r *run) install(d database) *installation {
	in := &installation{run: r, binary: r.binary, dir: r.TempDir(), database: d}
	add := []string{"connection", "add", connection, d.URL}
	if d.Password != "" {
		add = append(add, "--password-env", "BENCH_PASSWORD")
	}
	in.do(add...)
	in.do("rule", "allow", connection, "table", d.Schema+".*", "select")
	in.do("rule", "allow", connection, "view", d.Schema+".*", "select")
	return in
}

func (in *installation) command(args ...string) *exec.Cmd {
	env := []string{
		"DMCP_DB_DIR=" + in.dir, "DMCP_CONNECTIONS_DB=", "DMCP_PERMISSIONS_DB=", "DMCP_AUDIT_DB=",
		"BENCH_PASSWORD=" + in.database.Password,
		"DBUS_SESSION_BUS_ADDRESS=disabled:", // or a mask's key would be left in the user's keyring
	}
	return command(env, append([]string{in.binary}, args...)...)
}

func (in *installation) do(args ...string) string { return in.run.output(in.command(args...)) }

func (in *installation) serve(args ...string) *client {
	return in.run.spawn(in.command(append([]string{"--cli"}, args...)...))
}

func (in *installation) server() server {
	return server{"Drawbridge", func() *exec.Cmd { return in.command("--cli") }, (*client).read}
}

// read asks Drawbridge, whose pages have 100 rows unless a call wants more.
func (c *client) read(q query) reply {
	arguments := object{"connection": connection, "sql": q.sql}
	if len(q.rows) > 100 {
		arguments["limit"] = len(q.rows)
	}
	return c.call("run-read-query", arguments)
}

func executeSQL(c *client, q query) reply { return c.call("execute_sql", object{"sql": q.sql}) }

// dbhub runs read-only and with a row cap, as Drawbridge does.
func (r *run) dbhub(d database) server {
	dsn := "sqlite://" + d.Config.Database
	if d.name != sqlite {
		dsn = (&url.URL{
			Scheme: d.pick("postgres", "mariadb", ""), User: url.UserPassword(d.Config.User, d.Password),
			Host: fmt.Sprintf("%s:%d", d.Config.Host, d.Config.Port),
			Path: d.Config.Database, RawQuery: "sslmode=disable",
		}).String()
	}
	config := r.write("dbhub.toml", fmt.Sprintf(`
		[[sources]]
		id = %[1]q
		dsn = %[2]q
		[[tools]]
		name = "execute_sql"
		source = %[1]q
		readonly = true
		max_rows = 1000`, connection, dsn))
	script := filepath.Join(r.peers, "node_modules/@bytebase/dbhub/dist/index.js")
	return server{"DBHub", func() *exec.Cmd {
		return command(nil, "node", script, "--transport", "stdio", "--config", config)
	}, executeSQL}
}

// toolbox runs the Go program itself, without npm's launcher, and with its prebuilt tools for the engine.
func (r *run) toolbox(d database) server {
	kind := d.pick("postgres", "mysql", "sqlite")
	env := []string{"PGSSLMODE=disable"} // as for the other two
	for name, value := range map[string]string{
		"HOST": d.Config.Host, "PORT": strconv.Itoa(d.Config.Port), "DATABASE": d.Config.Database,
		"USER": d.Config.User, "PASSWORD": d.Password,
	} {
		env = append(env, strings.ToUpper(kind)+"_"+name+"="+value)
	}
	program := filepath.Join(r.peers, "node_modules/@toolbox-sdk/server-linux-x64/bin/toolbox")
	return server{"Toolbox", func() *exec.Cmd {
		return command(env, program, "--stdio", "--disable-version-check", "--prebuilt", kind)
	}, executeSQL}
}

// firstAnswer times a spawn, the handshake, the tool list and one read.
func (r *run) firstAnswer(s server, q query) (c *client, took time.Duration) {
	cmd := s.command()
	started := time.Now()
	c = r.spawn(cmd)
	c.request("tools/list", object{})
	answer := s.read(c, q)
	took = time.Since(started)
	r.check(answer, q)
	return c, took
}

// tokens counts in o200k_base, gpt-tokenizer's default.
func (r *run) tokens(text string) float64 {
	cmd := exec.Command("node", "-p", `require("gpt-tokenizer").encode(require("fs").readFileSync(0, "utf8")).length`)
	cmd.Dir, cmd.Stdin = r.peers, strings.NewReader(text)
	count, err := strconv.Atoi(strings.TrimSpace(r.output(cmd)))
	r.must(err)
	return float64(count)
}
