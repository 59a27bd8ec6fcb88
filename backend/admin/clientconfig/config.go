// Package clientconfig writes out what each MCP client needs in order to start Drawbridge. It never edits a
// client's own file.
package clientconfig

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// Client names one MCP client.
type Client struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Server is the command that a client runs.
type Server struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	// Needs names the variables that must come from the client's environment. Their values are never written.
	Needs []string `json:"needs,omitempty"`
}

// Config is what to put where.
type Config struct {
	Client Client `json:"client"`
	// Files are where the client may keep its configuration, the likeliest first.
	Files   []string `json:"files"`
	Snippet string   `json:"snippet"`
	Server  Server   `json:"server"`
	// Unmet are those of Server.Needs that this client cannot refer to, so that a person must add them.
	Unmet []string `json:"unmet,omitempty"`
}

// Clients lists the clients that For knows.
func Clients() []Client {
	var all []Client
	for _, known := range clients() {
		all = append(all, Client{known.id, known.name})
	}
	return all
}

// ThisServer starts this binary on these stores, wherever and with whatever environment a client runs it.
func ThisServer(paths storage.Paths, args ...string) (Server, error) {
	program, err := thisProgram()
	if err != nil {
		return Server{}, fault.New(fault.Unavailable, "this program cannot find its own file").WithCause(err)
	}
	return Server{Command: program, Args: append([]string{"--cli"}, args...), Env: map[string]string{
		storage.ConnectionsVariable: paths.Connections,
		storage.PermissionsVariable: paths.Permissions,
		storage.AuditVariable:       paths.Audit,
	}}, nil
}

// thisProgram prefers a name that survives an upgrade: a link on the PATH, not the versioned folder behind it.
func thisProgram() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	if mount := os.Getenv("APPDIR"); os.Getenv("APPIMAGE") != "" && mount != "" && strings.HasPrefix(program, mount) {
		return os.Getenv("APPIMAGE"), nil
	}
	if onPath, err := exec.LookPath(filepath.Base(program)); err == nil && filepath.IsAbs(onPath) {
		linked, _ := os.Stat(onPath)
		if own, _ := os.Stat(program); os.SameFile(linked, own) {
			return onPath, nil
		}
	}
	return program, nil
}

// For gives one client's configuration on this machine.
func For(clientID string, server Server) (Config, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		home = "~"
	}
	return machine{os: runtime.GOOS, home: home, getenv: os.Getenv, exists: func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}}.config(clientID, server)
}

func (m machine) config(clientID string, server Server) (Config, error) {
	plain := strings.NewReplacer("-cli", "", "-", "", " ", "", "_", "")
	var ids []string
	for _, known := range clients() {
		if plain.Replace(known.id) == plain.Replace(strings.ToLower(clientID)) {
			config := Config{
				Client: Client{known.id, known.name}, Files: known.files(m), Snippet: known.render(known, server),
				Server: server,
			}
			if known.reference == "" {
				config.Unmet = server.Needs
			}
			return config, nil
		}
		ids = append(ids, known.id)
	}
	return Config{}, fault.New(fault.Invalid, "%q is not a client that Drawbridge knows", clientID).
		WithHint("Choose one of: %s.", strings.Join(ids, ", "))
}
