// Package cli is the command line. Each command is a few lines over admin.
package cli

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// app is what one run's commands share.
type app struct {
	version string
	// roles are the root command's --role.
	roles policy.Roles
	// options are used when the stores open. A command may change them before that.
	options admin.Options
	opened  *admin.Admin
}

// Run runs one command line, and returns the process's exit code.
func Run(args []string, version string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	a := &app{version: version, options: admin.Options{Client: "command line"}}
	a.options.Prompt = a.vaultPrompt(ctx)
	defer a.close()
	root := newRoot(a)
	root.SetArgs(args)
	return Report(root.ExecuteContext(ctx))
}

func newRoot(a *app) *cobra.Command {
	cobra.MousetrapHelpText = "" // clients and Explorer start this program too
	cobra.EnableCommandSorting = false
	var show permissionsFlags
	var serve serveFlags
	var wantsVersion bool
	root := &cobra.Command{
		Use:   "drawbridge",
		Short: "Give LLM clients permission-gated access to your databases",
		Long: `Drawbridge stands between an LLM client and PostgreSQL, MySQL, MariaDB, SQL Server or SQLite.
The client reaches only what your rules grant, and every call is on record.

Without arguments it opens the window. With --cli it is an MCP server.`,
		Example: `  drawbridge connection add shop postgres://me@localhost/shop --password-env SHOP_PASSWORD
  drawbridge rule allow shop table 'public.*' select
  drawbridge config claude-desktop
  drawbridge audit list`,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if wantsVersion {
				say(cmd, "drawbridge %s", a.version)
				return nil
			}
			if err := serve.check(cmd, a.roles); err != nil {
				return err
			}
			if show.wanted {
				return a.showPermissions(cmd, show)
			}
			if serve.wanted {
				return a.serve(cmd, serve)
			}
			return cmd.Help()
		},
	}
	// Cobra's own flag needs a template, and any template makes the linker keep every method: 8 MB more.
	root.Flags().BoolVarP(&wantsVersion, "version", "v", false, "print the version")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, err.Error()) })
	a.rolesFlag(root, &a.roles, "apply the rules of the role with this `NAME` too")
	show.add(root)
	serve.add(root)
	root.AddCommand(
		newConnectionCommand(a),
		newRuleCommand(a),
		newApprovalsCommand(a),
		newCheckCommand(a),
		newReviewCommand(a),
		newScanCommand(a),
		newUndoCommand(a),
		newAuditCommand(a),
		newConfigCommand(a),
		newDiscoverCommand(a),
		newVaultCommand(a),
		newTokenCommand(a),
		newDemoCommand(a),
	)
	return root
}

// open opens the stores, once. Run closes them.
func (a *app) open() (*admin.Admin, error) {
	if a.opened != nil {
		return a.opened, nil
	}
	paths, err := storage.Locate()
	if err == nil {
		a.opened, err = admin.Open(paths, a.options)
	}
	return a.opened, err
}

func (a *app) close() {
	if a.opened != nil {
		_ = a.opened.Close() // everything is committed by now
	}
}

// withAdmin makes a RunE of a function that needs the stores.
func (a *app) withAdmin(
	run func(cmd *cobra.Command, adm *admin.Admin, args []string) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		adm, err := a.open()
		if err != nil {
			return err
		}
		return run(cmd, adm, args)
	}
}

// group makes a command that only holds others. Left to itself, cobra would answer a misspelled one with help and
// exit 0.
func group(cmd *cobra.Command, members ...*cobra.Command) *cobra.Command {
	cmd.SuggestionsMinimumDistance = 2
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		unknown := fault.New(fault.Invalid, "%q is not a command of `%s`", args[0], cmd.CommandPath())
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return unknown.WithHint("Did you mean %s?", strings.Join(near, " or "))
		}
		return unknown.WithHint("See `%s --help`.", cmd.CommandPath())
	}
	cmd.AddCommand(members...)
	return cmd
}

// argsOfUse takes the number of arguments from the command's Use line, where [NAME] is optional and a last word
// that ends in " ..." repeats. Its error does not repeat them, as one may hold a password.
func argsOfUse(cmd *cobra.Command, args []string) error {
	words := strings.Fields(cmd.Use)[1:]
	repeats := strings.HasSuffix(strings.TrimSuffix(cmd.Use, "]"), " ...")
	if repeats {
		words = words[:len(words)-1]
	}
	switch {
	case len(args) < len(words) && !strings.HasPrefix(words[len(args)], "["):
		return usageError(cmd, words[len(args)]+" is missing")
	case len(args) > len(words) && !repeats:
		return usageError(cmd, "there are too many arguments; put quotes around one that holds a space or a *")
	}
	return nil
}

func usageError(cmd *cobra.Command, problem string) error {
	return fault.New(fault.Invalid, "%s", problem).
		WithHint("Usage: %s\nSee `%s --help`.", cmd.UseLine(), cmd.CommandPath())
}
