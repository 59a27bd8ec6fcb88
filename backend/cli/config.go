package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/admin/clientconfig"
	"drawbridge/backend/fault/printable"
)

func newConfigCommand(a *app) *cobra.Command {
	var (
		options      admin.ClientOptions
		tools        string
		asJSON, test bool
		ids          []string
	)
	for _, client := range clientconfig.Clients() {
		ids = append(ids, client.ID)
	}
	cmd := &cobra.Command{
		Use:   "config CLIENT",
		Short: "Print what an MCP client needs to start Drawbridge",
		Long: `Print the snippet that makes a client start Drawbridge, and say which file it goes in.
The snippet alone is on standard output. The client's file is never written.

CLIENT is one of ` + strings.Join(ids, ", ") + ".",
		Args:              argsOfUse,
		ValidArgsFunction: positions(oneOf(ids...)),
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
			options.Lean = tools == "lean"
			if !options.Lean && tools != "all" {
				return usageError(cmd, "--tools is all or lean")
			}
			config, err := adm.ClientConfig(cmd.Context(), args[0], options)
			if err != nil {
				return err
			}
			if !asJSON {
				printClientConfig(cmd, config)
			} else if err := printJSON(cmd, config); err != nil {
				return err
			}
			if !test {
				return nil
			}
			names, err := adm.TryClientCommand(cmd.Context(), options)
			if err == nil {
				remark(cmd, "The command starts, and lists %s.", counted(len(names), "tool"))
			}
			return err
		}),
	}
	a.rolesFlag(cmd, &options.Roles, "give this client the rules of the role with this `NAME` too")
	cmd.Flags().StringVar(&tools, "tools", "all", "`SET` of tools to list: all or lean")
	cmd.Flags().BoolVar(&test, "test", false, "run the command as a client would, and count its tools")
	jsonFlag(cmd, &asJSON)
	_ = cmd.RegisterFlagCompletionFunc("tools", oneOf("all", "lean"))
	return cmd
}

func printClientConfig(cmd *cobra.Command, config clientconfig.Config) {
	remark(cmd, "Merge this into %s, then restart %s:", config.Files[0], config.Client.Name)
	fmt.Fprint(cmd.OutOrStdout(), printable.Text(config.Snippet))
	for _, other := range config.Files[1:] {
		remark(cmd, "Some installs read %s instead.", other)
	}
	if len(config.Unmet) > 0 {
		remark(cmd, "Your connections need %s. %s cannot refer to a variable: add each to env with its value, or "+
			"use the keyring or --password-command.",
			strings.Join(config.Unmet, ", "), config.Client.Name)
	} else if len(config.Server.Needs) > 0 {
		remark(cmd, "Your connections need %s: set each where %s is started.", strings.Join(config.Server.Needs, ", "),
			config.Client.Name)
	}
}
