package cli

import (
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/admin/demo"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

func newDemoCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "See an answer, a denial and their audit records, on a made-up shop",
		Long: "Makes a small shop in a temporary folder, and talks to `drawbridge --cli` as an MCP " +
			"client would.\nYour own connections, rules and audit log are left alone.",
		Args:              argsOfUse,
		ValidArgsFunction: positions(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			program, err := os.Executable()
			if err != nil {
				return err
			}
			remove, err := a.openDemo(cmd)
			if err != nil {
				return err
			}
			defer remove()
			entries, err := a.opened.Entries(cmd.Context(), "")
			if err != nil {
				return err
			}
			say(cmd, "%s.", demo.Description)
			say(cmd, "Its operator has written these rules:")
			for _, entry := range entries {
				p := entry.Parts()
				say(cmd, "   %-5s %-5s %-15s %s", p.Verb, p.Kind, p.Target, p.Detail)
			}
			paths, server := a.opened.Paths(), exec.Command(program, "--cli")
			server.Env = append(os.Environ(),
				"DMCP_CONNECTIONS_DB="+paths.Connections, "DMCP_PERMISSIONS_DB="+paths.Permissions,
				"DMCP_AUDIT_DB="+paths.Audit)
			server.Stderr = cmd.ErrOrStderr()
			connection := entries[0].Parts().Connection
			if err := demo.Tour(cmd.Context(), server, connection, a.opened, cmd.OutOrStdout()); err != nil {
				return err
			}
			say(cmd, "")
			say(cmd, "To explore the shop from your own client, have it start: drawbridge --cli --demo")
			say(cmd, "To use your own database:                                drawbridge connection add NAME URL")
			return nil
		},
	}
}

// openDemo opens temporary stores that hold only the demo shop, in place of the user's.
func (a *app) openDemo(cmd *cobra.Command) (remove func(), err error) {
	dir, err := os.MkdirTemp("", "drawbridge-demo-")
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot make a temporary folder for the demo: %v", err)
	}
	remove = func() {
		a.close()
		a.opened = nil
		_ = os.RemoveAll(dir)
	}
	var shop *storage.Connection
	a.opened, err = admin.Open(storage.In(dir), a.options)
	if err == nil {
		shop, err = a.opened.AddDemo(cmd.Context())
	}
	if err == nil {
		shop.ClientApproval = true // the user's window is not attached to these stores
		_, err = a.opened.UpdateConnection(cmd.Context(), *shop, admin.Passwords{})
	}
	if err != nil {
		remove()
		return nil, err
	}
	return remove, nil
}
