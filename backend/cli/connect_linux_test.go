package cli

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/admin/clientconfig"
	"drawbridge/backend/testkit/testdb"
)

// workstation is the program in a home folder of its own. It keeps everything that the program says.
type workstation struct {
	*testing.T
	home string
	env  []string
	said bytes.Buffer
}

func newWorkstation(t *testing.T, env ...string) *workstation {
	home := filepath.Join(t.TempDir(), `a "home" & more`)
	return &workstation{T: t, home: home, env: append(env, "HOME="+home)}
}

func (d *workstation) check(err error) {
	if d.Helper(); err != nil {
		d.Fatal(err)
	}
}

func (d *workstation) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(d.Context(), "drawbridge", args...)
	command.Env = d.env
	return command
}

// run returns standard output, and wants words in it or in standard error.
func (d *workstation) run(input, words string, args ...string) string {
	d.Helper()
	var stdout, stderr strings.Builder
	command := d.command(args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &stdout, &stderr
	err := command.Run()
	output := stdout.String() + stderr.String()
	d.said.WriteString(output)
	if !strings.Contains(output, words) {
		d.Fatalf("%v: want %q, got %v\n%s%s", args, words, err, &stdout, &stderr)
	}
	return stdout.String()
}

func (d *workstation) file(content string) string {
	path := filepath.Join(d.TempDir(), "file")
	d.check(os.WriteFile(path, []byte(content), 0o700))
	return path
}

// serve starts a server, and returns a function that runs a query and wants words in its reply.
func (d *workstation) serve(env ...string) func(connection, words string) {
	log, err := os.CreateTemp(d.home, "log")
	d.check(err)
	command := d.command("--cli")
	command.Env, command.Stderr = append(env, "HOME="+d.home), log
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	session, err := client.Connect(d.Context(), &mcp.CommandTransport{Command: command}, nil)
	d.check(err)
	d.Cleanup(func() { _, _ = session.Close(), log.Close() })
	return func(connection, words string) {
		d.Helper()
		for _, call := range []mcp.CallToolParams{
			{Name: "list-connections"},
			{Name: "show-permissions", Arguments: map[string]any{"connection": connection}},
			{Name: "run-read-query", Arguments: map[string]any{"connection": connection, "sql": "SELECT 6 * 7"}},
		} {
			result, err := session.CallTool(d.Context(), &call)
			d.check(err)
			reply := result.Content[0].(*mcp.TextContent).Text
			d.said.WriteString(reply)
			if call.Name == "run-read-query" && !strings.Contains(reply, words) {
				d.Errorf("%s: want %q, got %s", connection, words, reply)
			}
		}
	}
}

func TestNoPasswordIsLeftAnywhere(t *testing.T) {
	keyring, db, ssh := testdb.StartKeyring(t), testdb.StartSecurePostgres(t), testdb.StartSSH(t, nil, "")
	const wrong, master = "n0t@the:one", "m4ster#word"
	variables := []string{"DMCP_VAULT_PASSWORD=" + master, "SHOP_PASSWORD=" + db.Password, "PATH=" + os.Getenv("PATH")}
	d := newWorkstation(t, append(variables, "DBUS_SESSION_BUS_ADDRESS="+keyring.Address)...)
	at := fmt.Sprintf("@localhost:%d/postgres", db.Port)

	d.run("", "in the keyring", "connection", "add", "pasted", "postgres://app:"+db.Password+at)
	d.run("", "1 of 5 connections", "connection", "import", d.file(strings.Join([]string{
		"DB_IMPORTED='postgres://app:" + url.PathEscape(db.Password) + at + "'",
		"DB_WRONG=postgres://app:" + wrong + at,
		"DB_UNTRUSTED='postgres://app" + at + "?sslmode=verify-full&password=" + db.Password + "'",
		"DB_ABSENT='postgres://app:" + db.Password + at + "2'",
		"DB_BROKEN='postgres://app:" + db.Password + "@localhost:port/postgres'",
	}, "\n")))
	d.run("", "Added", "connection", "add", "vaulted", "postgres://app"+at, "--ssh", ssh.Target, "--ssh-known-hosts",
		d.file(ssh.KnownHost))
	d.run(db.Password+"\r\n", "in the vault", "connection", "password", "vaulted", "--in", "vault")
	d.run(ssh.Password, "in the keyring", "connection", "password", "vaulted", "--ssh")
	d.run("", "Added", "connection", "add", "variable", "postgres://app"+at, "--password-env", "SHOP_PASSWORD")
	// The command copies its own arguments and the server's into the folder that is searched.
	d.run("", "Added", "connection", "add", "command", "postgres://app"+at, "--password-command",
		`cat /proc/$$/cmdline /proc/$PPID/cmdline >> "$HOME/arguments"; tee /dev/stderr < `+d.file(db.Password))
	d.run("", "name", "connection", "add", "postgres://app:"+db.Password+at, "postgres://app"+at)

	query := d.serve(variables...) // without the bus's address, as a client starts it
	for name, failure := range map[string]string{
		"pasted": "", "imported": "", "vaulted": "", "variable": "", "command": "",
		"wrong": "user or password", "untrusted": "--tls verify-ca", "absent": "does not exist",
	} {
		d.run("", "", "rule", "allow", name, "table", "public.*", "select")
		d.run("", cmp.Or(failure, "Connected to PostgreSQL"), "connection", "test", name)
		d.run("", "steps", "connection", "test", name, "--json")
		query(name, cmp.Or(failure, "[[42]]"))
	}
	d.run("", "Removed", "connection", "remove", "wrong")
	if items := keyring.Items(t); items != 5 {
		t.Errorf("the keyring holds %d secrets, want 5", items)
	}
	keyring.Lock(t)
	d.serve(variables...)("pasted", `"code":"unavailable","message":"the keyring`)

	for _, args := range [][]string{{"connection", "list", "--json"}, {"--show-permissions"}, {"rule", "export"},
		{"audit", "export", "--format", "jsonl"}, {"config", "claude-desktop", "--json"}} {
		d.run("", "", args...)
	}
	places := map[string][]byte{"the output": d.said.Bytes()}
	d.check(filepath.WalkDir(d.home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			places[entry.Name()], err = os.ReadFile(path)
		}
		return err
	}))
	for _, name := range []string{"connections.db", "audit.db", "vault.json", "arguments"} {
		if len(places[name]) == 0 {
			t.Errorf("%s was not searched", name)
		}
	}
	for place, content := range places {
		for _, secret := range []string{db.Password, ssh.Password, wrong, master} {
			for _, form := range []string{secret, secret[:5], url.QueryEscape(secret), url.PathEscape(secret),
				hex.EncodeToString([]byte(secret)), base64.RawStdEncoding.EncodeToString([]byte(secret[:9]))} {
				if bytes.Contains(content, []byte(form)) {
					t.Errorf("%s holds %q", place, form)
				}
			}
		}
	}
}

func TestTheBusIsLeftAloneUntilASecretIsNeeded(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "bus")
	bus, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	d := newWorkstation(t, "DBUS_SESSION_BUS_ADDRESS=unix:path="+socket)
	d.check(err)
	defer bus.Close()

	d.run("", "Added", "connection", "add", "notes", d.file(""))
	d.run("", "", "rule", "allow", "notes", "table", "main.*", "select")
	d.run("", "notes", "--show-permissions")
	d.serve(d.env...)("notes", "[[42]]")

	d.check(bus.SetDeadline(time.Now().Add(50 * time.Millisecond)))
	if _, err := bus.Accept(); err == nil {
		t.Error("the bus was dialled")
	}
}

// commandIn reads a snippet as its client would.
func (d *workstation) commandIn(client, snippet string) clientconfig.Server {
	var document map[string]map[string]struct {
		Command          any
		Args             []string
		Env, Environment map[string]string
	}
	if client == "codex" {
		d.check(toml.Unmarshal([]byte(snippet), &document))
	} else {
		d.check(json.Unmarshal([]byte(snippet), &document))
	}
	for _, servers := range document {
		entry := servers["drawbridge"]
		if program, isText := entry.Command.(string); isText {
			return clientconfig.Server{Command: program, Args: entry.Args, Env: entry.Env}
		}
		var argv []string
		for _, word := range entry.Command.([]any) {
			argv = append(argv, word.(string))
		}
		return clientconfig.Server{Command: argv[0], Args: argv[1:], Env: entry.Environment}
	}
	return clientconfig.Server{}
}

func TestEachClientsCommandListsTheTools(t *testing.T) {
	d := newWorkstation(t, "DBUS_SESSION_BUS_ADDRESS=disabled:")
	d.run("", "Added", "connection", "add", "notes", d.file(""))
	elsewhere := t.TempDir()
	t.Setenv("HOME", elsewhere)

	for _, client := range clientconfig.Clients() {
		server := d.commandIn(client.ID, d.run("", "Merge this into "+d.home, "config", client.ID))
		if names, err := clientconfig.ListTools(t.Context(), server); len(names) != 38 ||
			!filepath.IsAbs(server.Command) {
			t.Errorf("%s: %s lists %d tools, %v", client.ID, server.Command, len(names), err)
		}
	}
	if made, _ := os.ReadDir(elsewhere); len(made) > 0 {
		t.Error("a server did not use the pinned stores")
	}
	if made, _ := filepath.Glob(filepath.Join(d.home, "*", "*")); len(made) != 1 {
		t.Errorf("something was written beside the stores: %q", made)
	}
	d.run("", "lists 3 tools", "config", "codex", "--tools", "lean", "--role", "analyst", "--test")
}
