package cli

import (
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/gate/undo"
)

func newUndoCommand(a *app) *cobra.Command {
	var last, yes bool
	cmd := &cobra.Command{
		Use:   "undo [ID]",
		Short: "Take back a client's insert, update or delete",
		Long: `Take back a write of the last seven days, with the rows that it cascaded to. An undo is all or nothing,
and refuses when the rows have changed since. ID is the write's undo number, which the audit log and the
tool's reply (undo_id) give.`,
		Example:           "  drawbridge undo --last\n  drawbridge undo 12 --yes",
		Args:              argsOfUse,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) (err error) {
			id := int64(undo.Last)
			if last == (len(args) == 1) {
				return usageError(cmd, "give either an ID or --last")
			}
			if !last {
				if id, err = strconv.ParseInt(args[0], 10, 64); err != nil || id < 1 {
					return usageError(cmd, "ID must be a write's undo number")
				}
			}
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
			if err := adm.UndoWrite(cmd.Context(), plan.ID); err != nil {
				return err
			}
			say(cmd, "Write %d is undone.", plan.ID)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&last, "last", false, "the newest write that has not been undone")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return cmd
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
