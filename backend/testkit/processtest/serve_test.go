//go:build !windows

package processtest

import (
	"bufio"
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"drawbridge/backend/testkit/testdb"
)

func (p *product) wantNothingLeft() {
	p.t.Helper()
	for _, dir := range []string{p.home, p.temp} {
		if left := must(os.ReadDir(dir)); len(left) > 0 {
			p.t.Errorf("left in %s: %v", dir, left)
		}
	}
}

func TestDemoLeavesTheUsersStoresAlone(t *testing.T) {
	t.Parallel()
	p := newProduct(t)
	p.env = append(p.env, "DMCP_AUDIT_DB="+filepath.Join(p.home, "audit.db"))
	tour := p.run("demo")
	parts := []string{"Portcullis Grey", `"***"`, `"code":"denied"`, "main.salaries, through view main.team_costs"}
	for _, part := range parts {
		wantText(t, tour, part)
	}
	p.wantNothingLeft()

	s := p.serve("--demo", "--tools", "lean")
	s.begin("run-read-query", object{"connection": "demo", "sql": "SELECT count(*) FROM products"})
	wantText(t, s.reply(), "[[16]]")
	_ = s.in.Close()
	must(0, s.process.Wait())
	p.wantNothingLeft()
}

func TestRoleFlag(t *testing.T) {
	t.Parallel()
	p := withNotes(t, testdb.SQLite(t), 1)
	p.run("rule", "deny", "db", "table", "main.notes", "update", "--role", "reader")
	p.run("rule", "deny", "db", "table", "main.notes", "delete", "--role", "editor")
	for flags, want := range map[string]string{
		"--role editor":               `"affected":1`,
		"--role reader":               `"denied"`,
		"--role reader --role editor": `"denied"`,
		"--role editor --role reader": `"denied"`,
		"--role editor --role raeder": "no rule names the role",
	} {
		s := p.serve(strings.Fields(flags)...)
		s.beginUpdate(1)
		wantText(t, s.reply(), want)
	}
}

func TestFlagsThatWouldDoNothingAreRefused(t *testing.T) {
	t.Parallel()
	p := newProduct(t)
	for line, want := range map[string]string{
		"--demo":                                   "needs --cli",
		"--cli --transport tcp":                    "stdio, streamable-http or sse",
		"--cli --tools few":                        "all or lean",
		"--cli --listen 127.0.0.1:0":               "need --transport",
		"--cli --role=":                            "it is empty",
		"--cli --transport sse --role a":           "each token has its own role",
		"--cli --transport sse --listen 0.0.0.0:0": "needs TLS",
		"approvals":                                "terminal",
		"token add a --expires soon":               "--expires is a duration",
		"token add a --max-rows -1":                "max-rows must be",
		"token add stdio":                          "cannot be named",
		"token revoke nobody":                      "no token named",
	} {
		output, err := p.command(strings.Fields(line)...).CombinedOutput()
		if err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%s: %v, %s", line, err, output)
		}
	}
}

func TestTokenFromAddToRevoke(t *testing.T) {
	t.Parallel()
	p := newProduct(t)
	listener := p.command("--cli", "--transport", "streamable-http", "--listen", "127.0.0.1:0")
	log := bufio.NewReader(must(listener.StderrPipe()))
	p.start(listener)
	wantText(t, must(log.ReadString('\n')), "no token yet")
	url := strings.TrimSpace(strings.TrimPrefix(must(log.ReadString('\n')), "Listening on "))

	printed := p.run("token", "add", "reports", "--role", "analyst", "--max-rows", "5", "--expires", "90d")
	token := strings.TrimSuffix(printed, "\n")
	wantStatus := func(want int) {
		t.Helper()
		const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}`
		request := must(http.NewRequest(http.MethodPost, url, strings.NewReader(initialize)))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		response := must(http.DefaultClient.Do(request))
		if _ = response.Body.Close(); response.StatusCode != want {
			t.Errorf("status %d, want %d", response.StatusCode, want)
		}
	}
	wantStatus(http.StatusOK)
	shown := p.run("token", "list") + p.run("token", "list", "--json")
	wantText(t, shown, "reports  analyst  5")
	mistake, _ := p.command("token", "revoke", token).CombinedOutput()
	p.run("token", "revoke", "reports")
	wantStatus(http.StatusUnauthorized)
	must(0, listener.Process.Signal(syscall.SIGTERM))
	must(0, listener.Wait())

	trail := p.run("audit", "export", "--format", "csv")
	wantText(t, trail, "token revoke")
	if strings.Contains(shown+string(mistake)+trail, token) {
		t.Error("the token was shown a second time")
	}
	must(0, filepath.WalkDir(p.home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && bytes.Contains(must(os.ReadFile(path)), []byte(token)) {
			t.Errorf("the token is in %s", path)
		}
		return err
	}))
}
