package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

func newCheckCommand(a *app) *cobra.Command {
	var roles policy.Roles
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check CONNECTION SQL",
		Short: "Show what a statement reaches, and which rule decides each part",
		Long: `Show what a statement reaches, through views, routines, triggers and cascades, and which rule decides
each part. The statement is not run. The exit code is 0 when a client could run it, and 1 when not.`,
		Example:           `  drawbridge check shop 'SELECT * FROM sales_by_store'`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(a.completeConnections),
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
			verdict, err := adm.Check(cmd.Context(), args[0], roles, args[1])
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(cmd, verdict)
			} else {
				err = printVerdict(cmd, verdict)
			}
			if err == nil && !verdict.Allowed {
				return fault.New(verdict.Code, "%s", string(verdict.Code)+": "+verdict.Message)
			}
			return err
		}),
	}
	a.rolesFlag(cmd, &roles, "apply the rules of the role with this `NAME` too")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printVerdict(cmd *cobra.Command, verdict admin.Verdict) error {
	parts := newTable("VERDICT", "ACTION", "TYPE", "OBJECT", "VIA", "WHY", "SHIELDS")
	for _, part := range verdict.Parts {
		word, why := "denied", cmp.Or(part.Problem, "no rule matches")
		if part.Allowed {
			word = "allowed"
		}
		if part.Rule != "" {
			why = fmt.Sprintf("rule %d: %s", part.RuleID, part.Rule)
		}
		parts.add(word, part.Action, part.Kind, part.Object.Object, part.Via, why, strings.Join(part.Shields, "; "))
	}
	if len(verdict.Parts) > 0 {
		if err := parts.print(cmd); err != nil {
			return err
		}
	}
	if verdict.Allowed {
		say(cmd, "The statement is allowed.")
	}
	return nil
}
