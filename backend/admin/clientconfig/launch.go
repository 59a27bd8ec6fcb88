package clientconfig

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/fault"
)

const launchPatience = 20 * time.Second

// ListTools starts the server as a client would, with next to no environment, and returns the names of its tools.
func ListTools(ctx context.Context, server Server) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, launchPatience)
	defer cancel()
	var complaints strings.Builder
	command := exec.CommandContext(ctx, server.Command, server.Args...)
	command.Dir = os.TempDir()
	command.Stderr = &complaints
	command.WaitDelay = time.Second
	command.SysProcAttr = withoutConsole()
	usual := []string{"PATH", "HOME", "USER", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "SYSTEMROOT", "TEMP"}
	for _, name := range append(usual, server.Needs...) {
		if value, isSet := os.LookupEnv(name); isSet {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	for name, value := range server.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	names, err := askForTools(ctx, command)
	if err != nil {
		said := err.Error()
		if command.ProcessState != nil && complaints.Len() > 0 {
			said = strings.TrimSpace(complaints.String())
		}
		return nil, fault.New(fault.Unavailable, "the command did not list its tools: %s", said).WithCause(err).
			WithID("client.noTools")
	}
	return names, nil
}

func askForTools(ctx context.Context, command *exec.Cmd) ([]string, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "drawbridge set-up check", Version: "1"}, nil)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: command}, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = session.Close() }()
	var names []string
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		names = append(names, tool.Name)
	}
	return names, nil
}
