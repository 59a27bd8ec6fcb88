package cli

import (
	"os"

	"github.com/spf13/cobra"

	"drawbridge/backend/gate/approval"
	"drawbridge/backend/storage"
)

func newApprovalsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "approvals",
		Short: "Approve or decline destructive writes at this terminal",
		Long: `Shows each write that needs approval, from every server that uses the same stores as the same OS user.
Only y or yes, typed after the prompt, approves. While neither this nor the window is open, such writes fail at once.`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			paths, err := storage.Locate()
			if err != nil {
				return err
			}
			return approval.RunTerminal(cmd.Context(), paths.Dir(), os.Stdin, os.Stdout)
		},
	}
}
