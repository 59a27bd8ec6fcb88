package clientconfig

import (
	"cmp"
	"path/filepath"
)

// client is what one program's documentation asks for.
type client struct {
	id, name string
	// section is the key that holds the servers.
	section string
	// reference is the format by which a value names one of the client's own variables, if it can.
	reference string
	render    func(client, Server) string
	// files lists where the configuration may be, the likeliest first.
	files func(machine) []string
}

func clients() []client {
	return []client{
		{"claude-desktop", "Claude Desktop", "mcpServers", "", plainJSON, claudeDesktopFiles},
		{"claude-code", "Claude Code", "mcpServers", "${%s}", typedJSON, func(m machine) []string {
			return []string{filepath.Join(cmp.Or(m.getenv("CLAUDE_CONFIG_DIR"), m.home), ".claude.json")}
		}},
		{"cursor", "Cursor", "mcpServers", "${env:%s}", typedJSON, func(m machine) []string {
			return []string{filepath.Join(m.home, ".cursor", "mcp.json")}
		}},
		{"vscode", "VS Code", "servers", "${env:%s}", typedJSON, func(m machine) []string {
			return []string{filepath.Join(m.appData(), "Code", "User", "mcp.json")}
		}},
		{"codex", "Codex", "mcp_servers", "%s", codexTOML, func(m machine) []string {
			return []string{
				filepath.Join(cmp.Or(m.getenv("CODEX_HOME"), filepath.Join(m.home, ".codex")), "config.toml"),
			}
		}},
		{"gemini-cli", "Gemini CLI", "mcpServers", "${%s}", plainJSON, func(m machine) []string {
			return []string{filepath.Join(m.home, ".gemini", "settings.json")}
		}},
		{"windsurf", "Windsurf", "mcpServers", "${env:%s}", plainJSON, windsurfFiles},
		{"zed", "Zed", "context_servers", "", plainJSON, zedFiles},
		{"opencode", "OpenCode", "mcp", "{env:%s}", openCodeJSON, func(m machine) []string {
			return []string{filepath.Join(m.xdgConfig(), "opencode", "opencode.json")}
		}},
	}
}

// claudeDesktopFiles puts the Store install first when there is one: it reads a private copy of AppData, even
// though its Edit Config button opens the other file.
func claudeDesktopFiles(m machine) []string {
	const file = "claude_desktop_config.json"
	usual := filepath.Join(m.appData(), "Claude", file)
	if m.os != "windows" {
		return []string{usual}
	}
	folder := filepath.Join(cmp.Or(m.getenv("LOCALAPPDATA"), filepath.Join(m.home, "AppData", "Local")), "Packages",
		"Claude_pzs8sxrjxfjjc")
	packaged := filepath.Join(folder, "LocalCache", "Roaming", "Claude", file)
	if m.exists(folder) {
		return []string{packaged, usual}
	}
	return []string{usual, packaged}
}

// windsurfFiles knows the program under its later name too, Devin Desktop.
func windsurfFiles(m machine) []string {
	folder := filepath.Join(m.xdgConfig(), "devin")
	if m.os == "windows" {
		folder = filepath.Join(m.appData(), "devin")
	}
	windsurf := filepath.Join(m.home, ".codeium", "windsurf", "mcp_config.json")
	devin := filepath.Join(folder, "mcp_config.json")
	if m.exists(folder) {
		return []string{devin, windsurf}
	}
	return []string{windsurf, devin}
}

func zedFiles(m machine) []string {
	switch m.os {
	case "windows":
		return []string{filepath.Join(m.appData(), "Zed", "settings.json")}
	case "darwin":
		return []string{filepath.Join(m.home, ".config", "zed", "settings.json")}
	}
	return []string{filepath.Join(m.xdgConfig(), "zed", "settings.json")}
}

// machine is what the places of files depend on.
type machine struct {
	os, home string
	getenv   func(string) string
	exists   func(string) bool
}

func (m machine) xdgConfig() string {
	return cmp.Or(m.getenv("XDG_CONFIG_HOME"), filepath.Join(m.home, ".config"))
}

func (m machine) appData() string {
	switch m.os {
	case "windows":
		return cmp.Or(m.getenv("APPDATA"), filepath.Join(m.home, "AppData", "Roaming"))
	case "darwin":
		return filepath.Join(m.home, "Library", "Application Support")
	}
	return m.xdgConfig()
}
