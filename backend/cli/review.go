package cli

import (
	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
)

func newReviewCommand(a *app) *cobra.Command {
	var release []string
	var from, to string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "review CONNECTION",
		Short: "List what migrations have left held, and the rules that match nothing",
		Long: `List the tables and columns that are held, and each rule or shield that matches nothing.

A table or column that appears outside Drawbridge is held when it may carry protected data. Clients do not get
it until you release it, or give it the denies and shields of the table or column that it came from. The exit
code of the listing is 1 while anything is held, so that CI can run it after a migration.`,
		Example: `  drawbridge review shop
  drawbridge review shop --release public.orders_2024 --release public.notes.phone
  drawbridge review shop --move public.salaries --to public.wages`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(a.completeConnections),
	}
	cmd.Flags().StringArrayVar(&release, "release", nil,
		"let the held `SCHEMA.TABLE[.COLUMN]` through; repeat it for several")
	cmd.Flags().StringVar(&from, "move", "", "move the denies and shields of `SCHEMA.TABLE[.COLUMN]` to its new name")
	cmd.Flags().StringVar(&to, "to", "", "with --move, the new `SCHEMA.TABLE[.COLUMN]`")
	jsonFlag(cmd, &asJSON)
	cmd.RunE = a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
		changed := cmd.Flags().Changed
		switch {
		case changed("move") != changed("to"):
			return usageError(cmd, "--move and --to go together")
		case changed("move") && changed("release"):
			return usageError(cmd, "give either --move or --release")
		case asJSON && (changed("move") || changed("release")):
			return usageError(cmd, "--json is for the listing")
		case changed("move"):
			outcome, err := adm.MoveProtections(cmd.Context(), args[0], from, to)
			if err == nil {
				printOutcome(cmd, outcome)
			}
			return err
		case changed("release"):
			err := adm.Release(cmd.Context(), args[0], release...)
			for i := 0; err == nil && i < len(release); i++ {
				say(cmd, "Released %s.", release[i])
			}
			return err
		}
		return listReview(cmd, adm, args[0], asJSON)
	})
	return cmd
}

func listReview(cmd *cobra.Command, adm *admin.Admin, connection string, asJSON bool) error {
	review, err := adm.Review(cmd.Context(), connection)
	if err != nil {
		return err
	}
	if asJSON {
		err = printReviewJSON(cmd, review)
	} else {
		err = printReview(cmd, review)
	}
	if err != nil || len(review.Held) == 0 {
		return err
	}
	return fault.New(fault.Denied, "%s held on %s", counted(len(review.Held), "object"), connection).
		WithHint("Let one through with --release NAME, or protect it as its source was with --move SOURCE --to NAME.")
}

func printReviewJSON(cmd *cobra.Command, review admin.Review) error {
	type explained struct {
		admin.HeldObject
		Why string `json:"why"`
	}
	held := make([]explained, len(review.Held))
	for i, one := range review.Held {
		held[i] = explained{one, one.Why.String()}
	}
	return printJSON(cmd, map[string]any{"held": held, "unmatched": review.Unmatched})
}

func printReview(cmd *cobra.Command, review admin.Review) error {
	if len(review.Held) == 0 {
		say(cmd, "Nothing is held.")
	} else {
		held := newTable("HELD", "SOURCE", "WHY")
		for _, one := range review.Held {
			held.add(one.Name, one.Source, one.Why)
		}
		if err := held.print(cmd); err != nil {
			return err
		}
	}
	if len(review.Unmatched) == 0 {
		say(cmd, "Every rule and shield matches something.")
		return nil
	}
	say(cmd, "")
	say(cmd, "These match nothing:")
	entries := make([]admin.Entry, len(review.Unmatched))
	for i, unmatched := range review.Unmatched {
		entries[i] = unmatched.Entry
	}
	return printEntries(cmd, entries, false)
}
