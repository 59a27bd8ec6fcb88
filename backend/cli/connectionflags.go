package cli

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"drawbridge/backend/connect"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// connectionFlags set the fields of a connection. Only the flags that were given change anything.
type connectionFlags struct {
	cmd      *cobra.Command
	settings []setting
}

type setting struct {
	flag string
	set  func(*storage.Connection) error
}

func addConnectionFlags(cmd *cobra.Command) *connectionFlags {
	f := &connectionFlags{cmd: cmd}
	cmd.Flags().SortFlags = false
	f.addSignIn()
	f.addRoute()
	f.addBehaviour()
	return f
}

func (f *connectionFlags) addSignIn() {
	auth := func(c *storage.Connection) *storage.Auth { return &c.Auth }
	f.passwordSources("", "the password", auth)
	integrated := f.cmd.Flags().Bool("integrated", false, "sign in with Windows authentication or Kerberos")
	f.on("integrated", func(c *storage.Connection) error {
		c.Auth.Integrated = *integrated
		if *integrated {
			c.Auth = storage.Auth{Integrated: true}
		}
		return nil
	})
	f.cmd.MarkFlagsMutuallyExclusive("password-env", "password-command", "integrated")
	f.text("user", "sign in as `USER`, whatever the URL says", func(c *storage.Connection) *string { return &c.User })
	f.text("host", "connect to `HOST`, or to a socket's path", func(c *storage.Connection) *string { return &c.Host })
	f.number("port", "connect to port `N`", func(c *storage.Connection) *int { return &c.Port })
	f.text("instance", "the SQL Server instance's `NAME`", func(c *storage.Connection) *string { return &c.Instance })
	database := f.cmd.Flags().String("database", "", "the database's `NAME`, or the SQLite file")
	f.on("database", func(c *storage.Connection) error {
		c.Database = *database
		if connect.IsFile(c) {
			c.Database = connect.Absolute("", *database)
		}
		return nil
	})
	options := f.cmd.Flags().StringArray("option", nil,
		"set `KEY=VALUE` as in a URL, such as search_path=app; repeatable")
	f.on("option", func(c *storage.Connection) error { return setOptions(c, *options) })
}

// setOptions goes through the URL's own reader, which keeps a password from being saved as an option.
func setOptions(c *storage.Connection, options []string) error {
	draft := connect.Draft{Connection: *c}
	for _, option := range options {
		key, value, found := strings.Cut(option, "=")
		if !found || key == "" {
			return fault.New(fault.Invalid, "--option takes KEY=VALUE, or KEY= to unset one")
		}
		draft.Unset(key)
		if value == "" {
			continue
		}
		if err := cmp.Or(connect.RefuseForeignOption(c, key), draft.Set(key, value)); err != nil {
			return err
		}
	}
	edited, password, err := draft.Finish()
	if password != "" {
		return fault.New(fault.Invalid, "a password cannot be an option").
			WithHint("Use --password-env or --password-command.")
	}
	*c = edited
	return err
}

func (f *connectionFlags) addRoute() {
	f.text("tls", "`MODE`: verify-full (the default but on loopback), verify-ca, require, prefer or disable",
		func(c *storage.Connection) *string { return &c.TLS.Mode })
	_ = f.cmd.RegisterFlagCompletionFunc("tls",
		oneOf(connect.VerifyFull, connect.VerifyCA, connect.Require, connect.Prefer, connect.Disable))
	f.file("tls-ca", "trust the certificate authorities in `FILE`",
		func(c *storage.Connection) *string { return &c.TLS.CAFile })
	f.file("tls-cert", "the client certificate's `FILE`",
		func(c *storage.Connection) *string { return &c.TLS.CertFile })
	f.file("tls-key", "the client key's `FILE`", func(c *storage.Connection) *string { return &c.TLS.KeyFile })

	target := f.cmd.Flags().String("ssh", "", "tunnel through `USER@HOST[:PORT]`")
	f.on("ssh", func(c *storage.Connection) error {
		tunnel(c).Target = *target
		if *target == "" {
			c.SSH = nil
		}
		return nil
	})
	jumps := f.cmd.Flags().StringSlice("ssh-jump", nil,
		"reach the SSH host through `USER@HOST[:PORT]`; repeatable, first hop first")
	f.on("ssh-jump", func(c *storage.Connection) error {
		tunnel(c).Jumps = *jumps
		return nil
	})
	f.file("ssh-key", "the SSH private key's `FILE`, in place of the agent",
		func(c *storage.Connection) *string { return &tunnel(c).KeyFile })
	f.file("ssh-known-hosts", "check SSH host keys against `FILE`",
		func(c *storage.Connection) *string { return &tunnel(c).KnownHosts })
	f.passwordSources("ssh-", "the SSH password or passphrase",
		func(c *storage.Connection) *storage.Auth { return &tunnel(c).Auth })
	f.cmd.MarkFlagsMutuallyExclusive("ssh-password-env", "ssh-password-command")
}

func tunnel(c *storage.Connection) *storage.SSH {
	c.SSH = cmp.Or(c.SSH, &storage.SSH{})
	return c.SSH
}

func (f *connectionFlags) addBehaviour() {
	f.text("description", "`TEXT` that tells clients what the database holds",
		func(c *storage.Connection) *string { return &c.Description })
	f.text("tag", "a `WORD` shown beside its name, such as production",
		func(c *storage.Connection) *string { return &c.Tag })
	f.text("colour", "its `COLOUR` in the window, such as red, green or #3f7bf0",
		func(c *storage.Connection) *string { return &c.Colour })

	usual := storage.DefaultLimits
	withDefault := func(usage string, value int) string { return usage + " (default " + strconv.Itoa(value) + ")" }
	f.number("max-rows", withDefault("give at most `N` rows in a reply", usual.MaxRows),
		func(c *storage.Connection) *int { return &c.Limits.MaxRows })
	f.number("max-bytes", withDefault("give at most `N` bytes in a reply", usual.MaxBytes),
		func(c *storage.Connection) *int { return &c.Limits.MaxBytes })
	timeout := f.cmd.Flags().String("timeout", "",
		withDefault("stop a statement after `SECONDS`, or a time such as 2m", usual.TimeoutSeconds))
	f.on("timeout", func(c *storage.Connection) (err error) {
		c.Limits.TimeoutSeconds, err = parseSeconds(*timeout)
		return err
	})
	f.number("approval-threshold", withDefault("ask before an update of more than `N` rows", usual.ApprovalThreshold),
		func(c *storage.Connection) *int { return &c.Limits.ApprovalThreshold })

	treatment := f.cmd.Flags().String("new-objects", "",
		"`hold` every table and column made outside Drawbridge for review, or serve the harmless ones (the default)")
	_ = f.cmd.RegisterFlagCompletionFunc("new-objects", oneOf("hold", "serve"))
	f.on("new-objects", func(c *storage.Connection) error {
		c.HoldNewObjects = *treatment == newObjects[true]
		if !c.HoldNewObjects && *treatment != newObjects[false] && *treatment != "" {
			return fault.New(fault.Invalid, "--new-objects takes hold or serve")
		}
		return nil
	})
	f.toggle("no-undo", "keep no before-images, so that writes cannot be undone",
		func(c *storage.Connection) *bool { return &c.NoUndo })
	f.toggle("client-approval", "let writes be approved inside the client, which could answer by itself",
		func(c *storage.Connection) *bool { return &c.ClientApproval })
	f.toggle("hash-sql", "record a hash in place of each statement",
		func(c *storage.Connection) *bool { return &c.HashSQL })
	f.toggle("scrub-text", "replace e-mail addresses and the like in replies; a convenience, not a boundary",
		func(c *storage.Connection) *bool { return &c.ScrubText })
}

// newObjects names the values of Connection.HoldNewObjects.
var newObjects = map[bool]string{true: "hold", false: "serve"}

func parseSeconds(text string) (int, error) {
	if seconds, err := strconv.Atoi(cmp.Or(text, "0")); err == nil {
		return seconds, nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration%time.Second != 0 {
		return 0, fault.New(fault.Invalid, "the timeout %q is not a whole number of seconds", text).
			WithHint("Write it like 30, 30s or 2m.")
	}
	return int(duration / time.Second), nil
}

// passwordSources adds the two flags that name where a password comes from. Each replaces any other source.
func (f *connectionFlags) passwordSources(prefix, what string, auth func(*storage.Connection) *storage.Auth) {
	env := f.cmd.Flags().String(prefix+"password-env", "", "read "+what+" from the environment `VARIABLE`")
	f.on(prefix+"password-env", func(c *storage.Connection) error {
		auth(c).Env = *env
		if *env != "" {
			*auth(c) = storage.Auth{Env: *env}
		}
		return nil
	})
	command := f.cmd.Flags().String(prefix+"password-command", "", "run `COMMAND` to get "+what)
	f.on(prefix+"password-command", func(c *storage.Connection) error {
		auth(c).Command = *command
		if *command != "" {
			*auth(c) = storage.Auth{Command: *command}
		}
		return nil
	})
}

func (f *connectionFlags) on(flag string, set func(*storage.Connection) error) {
	f.settings = append(f.settings, setting{flag, set})
}

func copyTo[T any](field func(*storage.Connection) *T, value *T) func(*storage.Connection) error {
	return func(c *storage.Connection) error {
		*field(c) = *value
		return nil
	}
}

func (f *connectionFlags) text(flag, usage string, field func(*storage.Connection) *string) {
	f.on(flag, copyTo(field, f.cmd.Flags().String(flag, "", usage)))
}

func (f *connectionFlags) number(flag, usage string, field func(*storage.Connection) *int) {
	f.on(flag, copyTo(field, f.cmd.Flags().Int(flag, 0, usage)))
}

func (f *connectionFlags) toggle(flag, usage string, field func(*storage.Connection) *bool) {
	f.on(flag, copyTo(field, f.cmd.Flags().Bool(flag, false, usage)))
}

// file saves an absolute path, as clients start the server in other folders.
func (f *connectionFlags) file(flag, usage string, field func(*storage.Connection) *string) {
	path := f.cmd.Flags().String(flag, "", usage)
	f.on(flag, func(c *storage.Connection) error {
		*field(c) = connect.Absolute("", *path)
		return nil
	})
}

func (f *connectionFlags) apply(c *storage.Connection) error {
	for _, s := range f.settings {
		if f.cmd.Flags().Changed(s.flag) {
			if err := s.set(c); err != nil {
				return err
			}
		}
	}
	if c.SSH != nil && c.SSH.Target == "" {
		return fault.New(fault.Invalid, "the SSH flags need a tunnel").WithHint("Add --ssh USER@HOST.")
	}
	return nil
}
