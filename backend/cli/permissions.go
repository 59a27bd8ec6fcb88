package cli

import (
	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/storage"
)

type permissionsFlags struct{ wanted, asJSON bool }

func (f *permissionsFlags) add(root *cobra.Command) {
	root.Flags().BoolVar(&f.wanted, "show-permissions", false,
		"print each connection's limits, rules and shields, contacting no database")
	root.Flags().BoolVar(&f.asJSON, "json", false, "with --show-permissions, print JSON")
}

type connectionPermissions struct {
	Connection string         `json:"connection"`
	Engine     string         `json:"engine"`
	Limits     storage.Limits `json:"limits"`
	Rules      []any          `json:"rules"`

	entries []admin.Entry
}

func (a *app) showPermissions(cmd *cobra.Command, flags permissionsFlags) error {
	adm, err := a.open()
	if err != nil {
		return err
	}
	connections, err := adm.Connections(cmd.Context())
	if err != nil {
		return err
	}
	all := []connectionPermissions{}
	for _, c := range connections {
		entries, err := adm.Entries(cmd.Context(), c.Name)
		if err != nil {
			return err
		}
		entries = forRoles(entries, a.roles)
		all = append(all, connectionPermissions{c.Name, c.Engine, c.Limits.OrDefaults(), flattened(entries), entries})
	}
	if flags.asJSON {
		return printJSON(cmd, all)
	} else if len(all) == 0 {
		say(cmd, noConnections)
	}
	for i, p := range all {
		if i > 0 {
			say(cmd, "")
		}
		say(cmd, "%s (%s): at most %s and %s a reply, %d s a statement; an update of more than %s needs approval",
			p.Connection, p.Engine,
			counted(p.Limits.MaxRows, "row"), counted(p.Limits.MaxBytes, "byte"), p.Limits.TimeoutSeconds,
			counted(p.Limits.ApprovalThreshold, "row"))
		if len(p.entries) == 0 {
			say(cmd, "No rules: nothing is reachable.")
		} else if err := printEntries(cmd, p.entries, false); err != nil {
			return err
		}
	}
	return nil
}
