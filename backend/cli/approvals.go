package cli

import (
	"os"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
)

func newApprovalsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "approvals",
		Short: "Approve or decline destructive writes at this terminal",
		Long: `Shows each write that needs approval, from every server that uses the same stores as the same OS user.
Only y or yes, typed after the prompt, approves. While neither this nor the window is open, such writes fail
at once.`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(),
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, _ []string) error {
			return adm.ApproveAtTerminal(cmd.Context(), os.Stdin, os.Stdout)
		}),
	}
}
