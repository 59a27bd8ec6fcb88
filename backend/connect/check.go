package connect

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"drawbridge/backend/connect/tlsbase"
	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// Check refuses a connection whose settings cannot work. It contacts nothing.
func Check(c *storage.Connection) error {
	descriptor := Describe(c.Engine)
	if descriptor.Name == "" {
		return unknownEngine(c.Engine)
	}
	if _, _, err := descriptor.CheckOptions(c.Options); err != nil {
		return err
	}
	if descriptor.IsFile() {
		if c.SSH != nil || c.TLS != (storage.TLS{}) {
			return fault.New(fault.Invalid, "a SQLite file is opened directly, without TLS or SSH").
				WithID("file.noNetwork")
		}
		return checkFile(c.Database)
	}
	switch {
	case !isSocket(c.Host) && !isHost(c.Host):
		return badURL(fault.New(fault.Invalid, "the host is not a name, an address or the path of a socket").
			WithID("host.invalid"))
	case c.Port < 0 || c.Port > 65535:
		return badPort()
	case strings.ContainsRune(c.Host+c.User+c.Database, 0):
		return fault.New(fault.Invalid, "a host, user or database name cannot hold a NUL character").
			WithID("connection.nul")
	case c.Instance != "" && (!descriptor.Has(engine.InstanceField) || strings.ContainsFunc(c.Instance, notIn("_$#-"))):
		return fault.New(fault.Invalid, "the instance is not the name of a SQL Server instance").
			WithID("instance.invalid")
	case c.Auth.Integrated && !slices.Contains(descriptor.SignIns, engine.IntegratedSignIn):
		return fault.New(fault.Invalid, "%s has no integrated authentication", descriptor.Title).
			WithID("auth.noIntegrated")
	case c.Instance != "" && c.Port == 0 && c.SSH != nil:
		return fault.New(fault.Invalid, "an instance's port cannot be looked up through a tunnel").
			WithHint("Give the port.").
			WithID("instance.tunnel")
	case !slices.Contains([]string{"", VerifyFull, VerifyCA, Require, Prefer, Disable}, c.TLS.Mode):
		return fault.New(fault.Invalid, "%q is not a TLS mode", c.TLS.Mode).
			WithHint("Choose verify-full, verify-ca, require, prefer or disable.").WithID("tls.unknownMode")
	case c.TLS.KeyFile != "" && c.TLS.CertFile == "":
		return fault.New(fault.Invalid, "a client key needs its certificate").WithID("tls.keyWithoutCertificate")
	}
	return cmp.Or(checkAuth(c.Auth), checkSSH(c.SSH))
}

// RefuseForeignOption refuses a setting of another program's driver that the operator has asked for by name. One
// that came with a pasted URL is left out with a note, and one that an earlier release saved is logged.
func RefuseForeignOption(c *storage.Connection, name string) error {
	if option, _ := Describe(c.Engine).Option(name); option.Foreign {
		return fault.New(fault.Invalid, "%s is a setting of another program's driver", name).WithHint("Leave it out.")
	}
	return nil
}

func checkAuth(auth storage.Auth) error {
	sources := []bool{auth.Stored != "", auth.Env != "", auth.Command != "", auth.Integrated}
	if len(slices.DeleteFunc(sources, func(set bool) bool { return !set })) > 1 {
		return fault.New(fault.Invalid, "a password can come from only one place").
			WithHint("Choose one of a stored password, a variable, a command and integrated authentication.").
			WithID("password.severalSources")
	}
	if strings.ContainsFunc(auth.Env, notIn("_")) {
		return fault.New(fault.Invalid, "the password's variable must be given by its name, not its value").
			WithHint("Write it like DB_PASSWORD, without a $.").WithID("password.variableName")
	}
	return nil
}

func checkSSH(ssh *storage.SSH) error {
	if ssh == nil {
		return nil
	}
	_, err := hopsOf(ssh)
	return cmp.Or(err, checkAuth(ssh.Auth))
}

func unknownEngine(name string) error {
	return fault.New(fault.Invalid, "%q is not an engine", name).
		WithHint("Give a URL that starts with one of %s.", Schemes()).WithID("engine.unknown")
}

func isSocket(host string) bool { return strings.HasPrefix(host, "/") }

func isHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || host != "" && !strings.ContainsFunc(host, notIn("._-"))
}

// Leads reports whether a connection goes to that file or server, and to its database if it names one.
func Leads(c, to *storage.Connection) bool {
	usual := Describe(c.Engine).DefaultPort
	return c.Engine == to.Engine && c.SSH == nil && (to.Database == "" || c.Database == to.Database) &&
		(strings.EqualFold(c.Host, to.Host) || tlsbase.IsLoopback(c.Host) && tlsbase.IsLoopback(to.Host)) &&
		cmp.Or(c.Port, usual) == cmp.Or(to.Port, usual) && strings.EqualFold(c.Instance, to.Instance)
}
