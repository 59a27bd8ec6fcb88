package clientconfig

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/BurntSushi/toml"
)

const serverName = "drawbridge"

// approvalWait is a little over the five minutes that a person has to approve a write.
const approvalWait = 330

type stdioEntry struct {
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
}

func plainJSON(c client, server Server) string {
	return c.json(stdioEntry{Command: server.Command, Args: server.Args, Env: c.env(server)})
}

func typedJSON(c client, server Server) string {
	return c.json(stdioEntry{Type: "stdio", Command: server.Command, Args: server.Args, Env: c.env(server)})
}

// openCodeJSON has the shape of version 1, which version 2 reads too.
func openCodeJSON(c client, server Server) string {
	return c.json(struct {
		Type        string            `json:"type"`
		Command     []string          `json:"command"`
		Environment map[string]string `json:"environment"`
	}{"local", append([]string{server.Command}, server.Args...), c.env(server)})
}

func codexTOML(c client, server Server) string {
	var out strings.Builder
	encoder := toml.NewEncoder(&out)
	encoder.Indent = ""
	_ = encoder.Encode(map[string]any{c.section: map[string]any{serverName: struct {
		Command string            `toml:"command"`
		Args    []string          `toml:"args"`
		Needs   []string          `toml:"env_vars,omitempty"`
		Timeout int               `toml:"tool_timeout_sec"`
		Env     map[string]string `toml:"env"`
	}{server.Command, server.Args, server.Needs, approvalWait, server.Env}}})
	// The file that this joins may have the bare heading already, and TOML allows it once.
	return strings.TrimPrefix(out.String(), "["+c.section+"]\n")
}

func (c client) env(server Server) map[string]string {
	env := maps.Clone(server.Env)
	if c.reference != "" {
		for _, name := range server.Needs {
			env[name] = fmt.Sprintf(c.reference, name)
		}
	}
	return env
}

func (c client) json(entry any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(map[string]any{c.section: map[string]any{serverName: entry}})
	return out.String()
}
