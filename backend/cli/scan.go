package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
)

func newScanCommand(a *app) *cobra.Command {
	var accept, asJSON bool
	cmd := &cobra.Command{
		Use:   "scan CONNECTION",
		Short: "Suggest shields for personal data and secrets",
		Long: fmt.Sprintf(
			`Suggest shields for the columns that seem to hold e-mail addresses, phone numbers, people's names, card
numbers, IBANs, national ids, password hashes or tokens. It goes by their names and by the first %d rows of
each table. No value is printed, stored or sent anywhere. It can miss a column, so look over the rest yourself.`,
			admin.ScanRows),
		Example: `  drawbridge scan shop
  drawbridge scan shop --accept`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(a.completeConnections),
	}
	role := a.roleFlag(cmd, "suggest shields only for callers with the role `NAME`")
	cmd.Flags().BoolVar(&accept, "accept", false, "save every suggestion")
	jsonFlag(cmd, &asJSON)
	cmd.RunE = a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
		result, err := adm.Scan(cmd.Context(), args[0], *role)
		if err != nil {
			return err
		}
		if asJSON {
			err = printJSON(cmd, result)
		} else if len(result.Suggestions) > 0 {
			err = printSuggestions(cmd, result.Suggestions)
		}
		for _, table := range result.Unread {
			remark(cmd, "warning: The rows of %s could not be read, so it was judged by names alone.", table)
		}
		switch {
		case err != nil:
			return err
		case len(result.Suggestions) == 0:
			remark(cmd, "Found nothing more to shield in %s.", counted(result.Tables, "table"))
		case !accept:
			remark(cmd, "Nothing was changed. Add --accept to save %s.", counted(len(result.Suggestions), "shield"))
		default:
			outcome, err := adm.AcceptSuggestions(cmd.Context(), result.Suggestions)
			if err != nil {
				return err
			}
			remark(cmd, "Added %s. `drawbridge rule list` shows their numbers, for `rule remove`.",
				counted(len(outcome.Added), "shield"))
		}
		return nil
	})
	return cmd
}

func printSuggestions(cmd *cobra.Command, suggestions []admin.Suggestion) error {
	list := newTable("TABLE", "COLUMN", "LOOKS LIKE", "WHY", "SHIELD")
	for _, s := range suggestions {
		var why []string
		if s.ByName {
			why = append(why, "its name")
		}
		if s.Matched > 0 {
			why = append(why, fmt.Sprintf("%d of %s", s.Matched, counted(s.Sampled, "value")))
		}
		list.add(admin.FormatTarget(s.Shield.Schema, s.Shield.Table), s.Shield.Column,
			strings.ToLower(strings.ReplaceAll(string(s.Kind), "_", " ")),
			strings.Join(why, ", "), strings.TrimSpace(string(s.Shield.Treatment)+" "+string(s.Shield.Style)))
	}
	return list.print(cmd)
}
