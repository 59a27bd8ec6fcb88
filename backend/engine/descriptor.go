package engine

import "slices"

// Descriptor is all that the rest of the product needs to know of an engine before it is opened. The window builds
// its form from the fields that have a JSON name.
type Descriptor struct {
	// Name is what a saved connection has as its engine.
	Name  string `json:"name"`
	Title string `json:"title"`
	// Schemes start its URLs, and are other programs' names for it. We write the first.
	Schemes     []string `json:"schemes"`
	DefaultPort int      `json:"port"`
	// Fields say where the database is, in the order of the form.
	Fields  []FormField `json:"fields"`
	SignIns []SignIn    `json:"sign_ins"`
	// DefaultsToOSUser says that a connection without a user signs in under the operating system's user name.
	DefaultsToOSUser bool `json:"-"`
	// SocketPrefix is set where the host is a socket's folder: it and the port make the socket's file name.
	SocketPrefix string `json:"-"`

	// Options are the settings that the engine applies. Any other is refused.
	Options []Option `json:"-"`

	// Drivers are parts of the names of its ODBC drivers and ADO.NET providers, as PlainName gives them.
	Drivers []string `json:"-"`
	// Programs are the names of its server's processes, and OtherPorts those on which they speak other protocols.
	Programs   []string `json:"-"`
	OtherPorts []int    `json:"-"`

	// Diagnose classifies the driver's error from a failed attempt to connect. It may be nil.
	Diagnose func(cause error) Refusal `json:"-"`
	// Open makes the engine without any I/O.
	Open func(Config) (Engine, error) `json:"-"`
}

// FormField is a part of a database's address.
type FormField string

// The fields. An engine has either FileField alone, or some of the others with TLS and an SSH tunnel.
const (
	FileField     FormField = "file"
	HostField     FormField = "host"
	PortField     FormField = "port"
	InstanceField FormField = "instance"
	DatabaseField FormField = "database"
	UserField     FormField = "user"
)

// SignIn is a way to prove who the user is.
type SignIn string

// The ways to sign in.
const (
	PasswordSignIn   SignIn = "password"   // stored, from a variable or from a command
	IntegratedSignIn SignIn = "integrated" // Kerberos or SSPI
)

// Has reports whether the engine's connections have the field.
func (d Descriptor) Has(field FormField) bool { return slices.Contains(d.Fields, field) }

// IsFile reports whether a database is a file, and not on a server.
func (d Descriptor) IsFile() bool { return d.Has(FileField) }

// Refusal is why a connection could not be made.
type Refusal uint8

// The refusals.
const (
	UnknownRefusal Refusal = iota
	NoTLS                  // the server offers none
	NeedsTLS
	BadHandshake
	BadSignIn
	NoTicket // integrated sign-in failed on this side, and the engine's error says why
	BadDatabase
)
