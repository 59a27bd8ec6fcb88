package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/connect"
	"drawbridge/backend/fault"
)

func newConnectionTestCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "test NAME",
		Short: "Connect, and say which step fails and what to do",
		Long: `Connect step by step: tunnel, name, port, TLS, sign-in, database.
A step that fails is named, with what to do.
It also prints each GRANT that the account lacks for Drawbridge to see definitions, triggers and keys.`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(a.completeConnections),
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
			c, err := adm.Connection(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			report, err := adm.TestConnection(cmd.Context(), *c, admin.Passwords{})
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(cmd, report)
			} else {
				printReport(cmd, report)
			}
			if failure := report.Failure; failure != nil {
				return &fault.Error{Code: fault.Unavailable, Hint: failure.Hint,
					Message: fault.Textf("the %s step failed: %s", failure.Step, failure.Message)}
			}
			return err
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printReport(cmd *cobra.Command, report connect.Report) {
	for _, passed := range report.Steps {
		say(cmd, "ok      %-9s %s", passed.Step, passed.Detail)
	}
	if failure := report.Failure; failure != nil {
		say(cmd, "FAILED  %-9s %s", failure.Step,
			strings.Join(strings.Fields(cmp.Or(failure.Detail, failure.Message.String())), " "))
		return
	}
	say(cmd, "Connected to %s %s.", report.Product, report.Version)
	if len(report.MissingGrants) > 0 {
		say(cmd, "The account cannot see every definition, trigger and key. An administrator can run:")
	}
	for _, grant := range report.MissingGrants {
		say(cmd, "  %s", grant)
	}
}
