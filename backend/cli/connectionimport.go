package cli

import (
	"cmp"
	"strconv"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
)

func newConnectionImportCommand(a *app) *cobra.Command {
	var (
		from    admin.ConnectionImport
		fromEnv bool
	)
	cmd := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Add the connections in a .env, servers.yaml, DBHub or ADO.NET file",
		Long: `Add the connections that a file holds. Its content tells which kind it is:

  DB_NAME=url lines, with DB_MAX_ROWS    a .env file, or the environment with --env
  servers:                               a servers.yaml
  [[sources]]                            DBHub's TOML
  Server=...;Database=...                ADO.NET strings: a line each, appsettings.json or web.config

Passwords go to the keyring or the vault. Nothing is granted, and no saved connection is changed.`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(anyFile),
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
			from.File = cmp.Or(args...)
			if fromEnv == (from.File != "") {
				return usageError(cmd, "give either a FILE or --env")
			}
			outcomes, err := adm.ImportConnections(cmd.Context(), from)
			if err != nil {
				return err
			}
			return printImported(cmd, outcomes)
		}),
	}
	cmd.Flags().BoolVar(&fromEnv, "env", false, "read this process's environment")
	cmd.Flags().BoolVar(&from.DryRun, "dry-run", false, "show what would be added, and save nothing")
	return cmd
}

func printImported(cmd *cobra.Command, outcomes []admin.ImportedConnection) error {
	list, counts := newTable("NAME", "RESULT", "ENGINE", "ADDRESS"), map[admin.ImportStatus]int{}
	for i := range outcomes {
		outcome := &outcomes[i]
		outcome.Name = cmp.Or(outcome.Name, "entry "+strconv.Itoa(i+1))
		list.add(outcome.Name, outcome.Status, outcome.Engine, outcome.Address)
		counts[outcome.Status]++
	}
	if err := list.print(cmd); err != nil {
		return err
	}
	for _, outcome := range outcomes {
		for _, note := range outcome.Notes {
			remark(cmd, "warning: %s: %s", outcome.Name, note)
		}
		if problem := outcome.Problem; problem != nil {
			remark(cmd, "%s: %s. %s", outcome.Name, problem.Message, problem.Hint)
		}
	}
	if counts[admin.ImportAdded] > 0 {
		say(cmd, "Nothing is granted yet. See `drawbridge rule allow --help`.")
	}
	if failed := counts[admin.ImportFailed]; failed > 0 {
		return fault.New(fault.Invalid, "%d of %s cannot be imported", failed, counted(len(outcomes), "connection")).
			WithHint("Mend the cause and import again: what is saved already is left as it is.")
	}
	return nil
}
