package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/connect"
	"drawbridge/backend/storage"
)

func newConnectionCommand(a *app) *cobra.Command {
	return group(&cobra.Command{
		Use: "connection", Aliases: []string{"connections"}, Short: "Add, test and remove databases",
	},
		newConnectionAddCommand(a),
		newConnectionListCommand(a),
		newConnectionTestCommand(a),
		newConnectionEditCommand(a),
		newConnectionPasswordCommand(a),
		newConnectionImportCommand(a),
		newConnectionRemoveCommand(a),
	)
}

func newConnectionAddCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME URL",
		Short: "Add a database, which grants nothing until it has rules",
		Long: `Add a database. A client reaches nothing in it until you add rules.

URL is postgres://, mysql://, mariadb://, sqlserver:// or sqlite:///, an ADO.NET connection string,
or the path of a SQLite file. A password in it is moved to the keyring or the vault, but your shell
may remember it: --password-env and --password-command avoid that.`,
		Example: `  drawbridge connection add notes ./notes.db
  drawbridge connection add shop postgres://me@db.example.com/shop --password-env SHOP_PASSWORD
  drawbridge connection add crm mysql://me@10.0.0.5/crm --ssh me@bastion.example.com --tag production`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(cobra.NoFileCompletions, anyFile),
	}
	settings := addConnectionFlags(cmd)
	cmd.RunE = a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
		c, password, err := parseURL(cmd, args[1])
		if err != nil {
			return err
		}
		c.Name = args[0]
		if err := settings.apply(&c); err != nil {
			return err
		}
		saved, err := adm.AddConnection(cmd.Context(), c, admin.Passwords{Database: password})
		if err != nil {
			return err
		}
		say(cmd, "Added %s: %s, %s", saved.Name, saved.Engine, admin.Address(saved))
		sayWherePasswordWent(cmd, saved, password)
		say(cmd, "It grants nothing yet. See `drawbridge rule allow --help`.")
		return nil
	})
	return cmd
}

// parseURL is connect.ParseURL, and warns of the settings that it leaves out.
func parseURL(cmd *cobra.Command, url string) (c storage.Connection, password string, err error) {
	var draft connect.Draft
	if err := draft.Parse(url); err != nil {
		return c, "", err
	}
	for _, note := range draft.Notes {
		remark(cmd, "warning: %s", note)
	}
	return draft.Finish()
}

func sayWherePasswordWent(cmd *cobra.Command, c *storage.Connection, password string) {
	if password != "" {
		say(cmd, "Its password is in the %s.", c.Auth.Stored)
	}
}

func newConnectionEditCommand(a *app) *cobra.Command {
	var url string
	cmd := &cobra.Command{
		Use:   "edit NAME",
		Short: "Change a connection's settings, keeping its rules",
		Long: `Change the settings that you give flags for. The rules stay, even under a new name.
An empty text, 0 or =false takes a setting back to its default.`,
		Example: `  drawbridge connection edit shop --max-rows 200 --timeout 10s
  drawbridge connection edit shop --url postgres://me@replica.example.com/shop
  drawbridge connection edit shop --ssh '' --hash-sql=false`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(a.completeConnections),
	}
	cmd.Flags().StringVar(&url, "url", "", "lead to this `URL` from now on")
	settings := addConnectionFlags(cmd)
	settings.text("name", "rename it to `NAME`", func(c *storage.Connection) *string { return &c.Name })
	cmd.RunE = a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
		c, err := adm.Connection(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if cmd.Flags().NFlag() == 0 {
			return usageError(cmd, "no flag says what to change")
		}
		var password string
		if cmd.Flags().Changed("url") {
			if password, err = redirect(cmd, c, url); err != nil {
				return err
			}
		}
		if err := settings.apply(c); err != nil {
			return err
		}
		if c, err = adm.UpdateConnection(cmd.Context(), *c, admin.Passwords{Database: password}); err != nil {
			return err
		}
		say(cmd, "Saved %s: %s, %s", c.Name, c.Engine, admin.Address(c))
		sayWherePasswordWent(cmd, c, password)
		return nil
	})
	return cmd
}

// redirect points a connection at another URL. Its TLS files and its password stay unless the URL has its own,
// but a weaker TLS mode that was chosen for one host does not pass to another.
func redirect(cmd *cobra.Command, c *storage.Connection, url string) (password string, err error) {
	to, password, err := parseURL(cmd, url)
	if err != nil {
		return "", err
	}
	if to.Host != c.Host && c.TLS.Mode != connect.VerifyFull {
		c.TLS.Mode = ""
	}
	c.Engine, c.Host, c.Port, c.Instance = to.Engine, to.Host, to.Port, to.Instance
	c.Database, c.User, c.Options = to.Database, to.User, to.Options
	c.TLS = storage.TLS{
		Mode: cmp.Or(to.TLS.Mode, c.TLS.Mode), CAFile: cmp.Or(to.TLS.CAFile, c.TLS.CAFile),
		CertFile: cmp.Or(to.TLS.CertFile, c.TLS.CertFile), KeyFile: cmp.Or(to.TLS.KeyFile, c.TLS.KeyFile),
	}
	switch {
	case connect.IsFile(&to):
		c.Auth, c.TLS, c.SSH = storage.Auth{}, storage.TLS{}, nil
	case password != "":
		c.Auth = storage.Auth{Stored: c.Auth.Stored}
	case to.Auth != storage.Auth{}:
		c.Auth = to.Auth
	}
	return password, nil
}

func newConnectionListCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "list",
		Aliases:           []string{"ls"},
		Short:             "List the connections",
		Args:              argsOfUse,
		ValidArgsFunction: positions(),
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, _ []string) error {
			snapshot, err := adm.Snapshot(cmd.Context())
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd, snapshot.Connections)
			case len(snapshot.Connections) == 0:
				remark(cmd, noConnections)
				return nil
			}
			list := newTable("NAME", "ENGINE", "ADDRESS", "PASSWORD", "RULES", "NEW OBJECTS", "TAG", "DESCRIPTION")
			for _, c := range snapshot.Connections {
				rules, shields := snapshot.RulesOf(c.Name)
				list.add(c.Name, c.Engine, admin.Address(&c), passwordSource(c.Auth), len(rules)+len(shields),
					newObjects[c.HoldNewObjects], c.Tag, c.Description)
			}
			return list.print(cmd)
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

const noConnections = "There are no connections. Add one with `drawbridge connection add NAME URL`."

func passwordSource(auth storage.Auth) string {
	switch {
	case auth.Env != "":
		return "$" + auth.Env
	case auth.Command != "":
		return "command"
	case auth.Integrated:
		return "integrated"
	}
	return auth.Stored
}

func newConnectionRemoveCommand(a *app) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:     "remove NAME",
		Aliases: []string{"rm"},
		Short:   "Remove a connection with its rules, shields and secrets",
		Long: `Remove a connection with its rules, shields and secrets. The database is not touched.
The audit log keeps the connection's records, and lists the rules that went with it.`,
		Args:              argsOfUse,
		ValidArgsFunction: positions(a.completeConnections),
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
			entries, err := adm.Entries(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			what := args[0] + " and its " + counted(len(entries), "rule")
			if err := confirm(cmd, yes || len(entries) == 0 || !isTerminal(os.Stdin), "Remove "+what+"?"); err != nil {
				return err
			}
			if err := adm.RemoveConnection(cmd.Context(), args[0]); err != nil {
				return err
			}
			say(cmd, "Removed %s.", what)
			return nil
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return cmd
}
