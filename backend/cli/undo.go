package cli

import (
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
)

func newUndoCommand(a *app) *cobra.Command {
	var last, list, yes, asJSON bool
	var connection string
	cmd := &cobra.Command{
		Use:   "undo [ID]",
		Short: "Take back a client's insert, update or delete",
		Long: `Take back a write of the last seven days, with the rows that it cascaded to. An undo is all or nothing,
and refuses when the rows have changed since. ID is the write's undo number, which --list, the audit log
and the tool's reply (undo_id) give.`,
		Example: `  drawbridge undo --list
  drawbridge undo --last --connection shop
  drawbridge undo 12 --yes`,
		Args:              argsOfUse,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
			byID := len(args) == 1
			switch {
			case byID == (last || list) || last && list:
				return usageError(cmd, "give either an ID or --last, or else --list")
			case cmd.Flags().Changed("connection") && (byID || connection == ""):
				return usageError(cmd, "--connection takes a name, and goes with --last or --list")
			case asJSON && !list:
				return usageError(cmd, "--json goes with --list")
			case list:
				return listWrites(cmd, adm, connection, asJSON)
			case last:
				id, err := adm.LastWrite(cmd.Context(), connection)
				if err != nil {
					return err
				}
				return undoWrite(cmd, adm, id, yes)
			}
			id, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil || id < 1 {
				return usageError(cmd, "ID must be a write's undo number")
			}
			return undoWrite(cmd, adm, id, yes)
		}),
	}
	cmd.Flags().BoolVar(&last, "last", false, "the newest write that has not been undone")
	cmd.Flags().BoolVar(&list, "list", false, "list the writes, newest first, and undo nothing")
	cmd.Flags().StringVar(&connection, "connection", "", "only writes of the connection `NAME`")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	jsonFlag(cmd, &asJSON)
	_ = cmd.RegisterFlagCompletionFunc("connection", a.completeConnections)
	return cmd
}

func listWrites(cmd *cobra.Command, adm *admin.Admin, connection string, asJSON bool) error {
	entries, err := adm.UndoList(cmd.Context(), connection)
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(cmd, entries)
	case len(entries) == 0:
		remark(cmd, "There has been no write in the last seven days.")
		return nil
	}
	writes := newTable("ID", "TIME", "CONNECTION", "IDENTITY", "ROWS", "STATE", "SQL")
	writes.clipped = true
	for _, e := range entries {
		writes.add(e.ID, e.Time.Format(time.DateTime), e.Connection, e.Identity, e.Rows, e.State, e.SQL)
	}
	return writes.print(cmd)
}

func undoWrite(cmd *cobra.Command, adm *admin.Admin, id int64, yes bool) error {
	plan, err := adm.UndoPlan(cmd.Context(), id)
	if err != nil {
		return err
	}
	if err := printUndoPlan(cmd, plan); err != nil {
		return err
	}
	if err := confirm(cmd, yes, "Undo this write?"); err != nil {
		return err
	}
	if err := adm.UndoWrite(cmd.Context(), id); err != nil {
		return err
	}
	say(cmd, "Write %d is undone.", id)
	return nil
}

func printUndoPlan(cmd *cobra.Command, plan admin.UndoPlan) error {
	say(cmd, "Write %d on %s, %s:", plan.ID, plan.Connection, plan.Time.Format(time.DateTime))
	say(cmd, "  %s", plan.SQL)
	tables := newTable("TABLE", "ROWS RESTORED", "ROWS SET BACK", "ROWS REMOVED")
	for _, t := range plan.Tables {
		tables.add(t.Table, t.Restored, t.Reverted, t.Removed)
	}
	return tables.print(cmd)
}
