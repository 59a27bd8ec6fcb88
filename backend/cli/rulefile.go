package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
)

func newRuleExportCommand(a *app) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:               "export [CONNECTION ...]",
		Short:             "Write rules and shields as YAML, fit to keep in git",
		Example:           `  drawbridge rule export shop --output rules.yaml`,
		ValidArgsFunction: a.completeConnections,
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
			text, err := adm.ExportRules(cmd.Context(), args...)
			if err != nil {
				return err
			}
			write := func(to io.Writer) error {
				_, err := to.Write(text)
				return err
			}
			if !namesFile(output) {
				return write(exportOut(cmd))
			}
			return adm.SaveFile(output, write)
		}),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE` in place of standard output")
	return cmd
}

func newRuleImportCommand(a *app) *cobra.Command {
	var yes, dryRun bool
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Make the rules match a YAML file, after showing the difference",
		Long: `Give each connection in FILE exactly the file's rules and shields: those that the file lacks are removed.
Other connections are left alone. The difference is shown first, and is applied whole or not at all.
FILE may be - for standard input.`,
		Example: `  drawbridge rule import rules.yaml --dry-run
  drawbridge rule import rules.yaml --yes`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(anyFile),
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
			text, err := readRuleFile(cmd, args[0])
			if err != nil {
				return err
			}
			plan, err := adm.PlanRuleImport(cmd.Context(), text)
			if err != nil {
				return err
			}
			printDiff(cmd, plan)
			if len(plan.Lines) == 0 || dryRun {
				return nil
			}
			if err := confirm(cmd, yes, "Apply these changes?"); err != nil {
				return err
			}
			outcome, err := adm.ImportRules(cmd.Context(), plan)
			if err == nil {
				say(cmd, "Added %d, updated %d and removed %d.", len(outcome.Added), len(outcome.Edited),
					len(outcome.Removed))
			}
			return err
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "apply the changes without asking")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show the difference")
	return cmd
}

// readRuleFile stops just past the limit, which is enough for the file to be refused.
func readRuleFile(cmd *cobra.Command, path string) (text []byte, err error) {
	source := io.NopCloser(cmd.InOrStdin())
	if path != "-" {
		source, err = os.Open(path)
	}
	if err == nil {
		defer source.Close()
		text, err = io.ReadAll(io.LimitReader(source, admin.MaxRuleFile+1))
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "cannot read the rule file: %s", err.Error())
	}
	return text, nil
}

func printDiff(cmd *cobra.Command, plan *admin.RuleImport) {
	if len(plan.Lines) == 0 {
		say(cmd, "The rules match the file already.")
	}
	for i, line := range plan.Lines {
		if i == 0 || line.Connection != plan.Lines[i-1].Connection {
			say(cmd, "%s:", line.Connection)
		}
		sign := "-"
		if line.Added {
			sign = "+"
		}
		say(cmd, "%s %s", sign, line.Text)
	}
	warn(cmd, plan.Warnings)
}
