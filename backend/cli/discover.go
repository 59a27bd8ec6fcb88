package cli

import (
	"os"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
)

func newDiscoverCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "discover [FOLDER ...]",
		Short: "Find the databases on this machine, without connecting to any",
		Long: `Find SQL Server instances, ODBC data sources, listening servers and SQLite files on this machine.
It only reads, and connects to nothing. Given folders, it looks for SQLite files in those alone.`,
		Args: argsOfUse,
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, folders []string) error {
			for _, folder := range folders {
				if info, err := os.Stat(folder); err != nil || !info.IsDir() {
					return fault.New(fault.Invalid, "%s is not a folder", folder)
				}
			}
			all, err := adm.Discover(cmd.Context(), folders...)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd, all)
			case len(all) == 0:
				remark(cmd, "No database was found.")
				return nil
			}
			list := newTable("NAME", "URL", "SOURCE", "DETAIL", "ADDED AS")
			for _, found := range all {
				list.add(found.Name, found.URL, found.Source, found.Detail, found.AddedAs)
			}
			defer remark(cmd, "Add one with `drawbridge connection add NAME URL`.")
			return list.print(cmd)
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}
