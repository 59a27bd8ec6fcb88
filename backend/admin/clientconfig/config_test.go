package clientconfig

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/fault"
)

func TestFiles(t *testing.T) {
	const packaged = "/h/AppData/Local/Packages/Claude_pzs8sxrjxfjjc"
	for _, c := range []struct{ os, client, present, want string }{
		{"darwin", "claude-desktop", "", "/h/Library/Application Support/Claude/claude_desktop_config.json"},
		{"windows", "Claude Desktop", "", "/roaming/Claude/claude_desktop_config.json"},
		{"windows", "claude-desktop", packaged, packaged + "/LocalCache/Roaming/Claude/claude_desktop_config.json"},
		{"linux", "claude-code", "", "/h/.claude.json"},
		{"linux", "cursor", "", "/h/.cursor/mcp.json"},
		{"linux", "vs-code", "", "/h/.config/Code/User/mcp.json"},
		{"windows", "vscode", "", "/roaming/Code/User/mcp.json"},
		{"linux", "codex", "", "/h/.codex/config.toml"},
		{"darwin", "gemini", "", "/h/.gemini/settings.json"},
		{"linux", "windsurf", "", "/h/.codeium/windsurf/mcp_config.json"},
		{"windows", "windsurf", "/roaming/devin", "/roaming/devin/mcp_config.json"},
		{"darwin", "zed", "", "/h/.config/zed/settings.json"},
		{"windows", "zed", "", "/roaming/Zed/settings.json"},
		{"windows", "opencode", "", "/h/.config/opencode/opencode.json"},
	} {
		here := machine{os: c.os, home: "/h",
			getenv: func(name string) string { return map[string]string{"APPDATA": "/roaming"}[name] },
			exists: func(path string) bool { return filepath.ToSlash(path) == c.present }}
		if config, err := here.config(c.client, Server{}); err != nil || filepath.ToSlash(config.Files[0]) != c.want {
			t.Errorf("%s on %s: %q, %v", c.client, c.os, config.Files, err)
		}
	}
	if _, err := For("emacs", Server{}); !fault.Is(err, fault.Invalid) ||
		!strings.Contains(fault.From(err).Hint.String(), "zed") {
		t.Errorf("an unknown client gave %v", err)
	}
}

func TestSnippets(t *testing.T) {
	server := Server{
		Command: `C:\R&D\"d".exe`, Args: []string{"--cli"}, Env: map[string]string{"A": "b"}, Needs: []string{"PW"},
	}
	const command = `"C:\\R&D\\\"d\".exe"`
	const start = `"command":` + command + `,"args":["--cli"],"env":{"A":"b"`
	for id, want := range map[string]string{
		"claude-desktop": `{"mcpServers":{"drawbridge":{` + start + `}}}}`,
		"claude-code":    `{"mcpServers":{"drawbridge":{"type":"stdio",` + start + `,"PW":"${PW}"}}}}`,
		"cursor":         `{"mcpServers":{"drawbridge":{"type":"stdio",` + start + `,"PW":"${env:PW}"}}}}`,
		"vscode":         `{"servers":{"drawbridge":{"type":"stdio",` + start + `,"PW":"${env:PW}"}}}}`,
		"gemini-cli":     `{"mcpServers":{"drawbridge":{` + start + `,"PW":"${PW}"}}}}`,
		"windsurf":       `{"mcpServers":{"drawbridge":{` + start + `,"PW":"${env:PW}"}}}}`,
		"zed":            `{"context_servers":{"drawbridge":{` + start + `}}}}`,
		"opencode": `{"mcp":{"drawbridge":{"type":"local","command":[` + command +
			`,"--cli"],"environment":{"A":"b","PW":"{env:PW}"}}}}`,
		"codex": `[mcp_servers.drawbridge]command=` + command + `args=["--cli"]env_vars=["PW"]tool_timeout_sec=330` +
			`[mcp_servers.drawbridge.env]A="b"`,
	} {
		config, err := For(id, server)
		if got := strings.Join(strings.Fields(config.Snippet), ""); err != nil || got != want {
			t.Errorf("%s: %v\n got %s\nwant %s", id, err, got, want)
		}
		if slices.Contains(config.Unmet, "PW") == strings.Contains(config.Snippet, "PW") {
			t.Errorf("%s neither passes the variable on nor says that it cannot", id)
		}
	}
}

func TestCommandThatDoesNotStartIsReported(t *testing.T) {
	_, err := ListTools(t.Context(), Server{Command: filepath.Join(t.TempDir(), "moved")})
	if !fault.Is(err, fault.Unavailable) || !strings.Contains(err.Error(), "moved") {
		t.Errorf("got %v", err)
	}
}
