package engine

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"drawbridge/backend/fault"
)

// Option is a setting that a URL or --option can give. Each is applied or refused, and never ignored.
type Option struct {
	// Name is its key in Config.Options. Aliases are other drivers' names for it. PlainName compares both.
	Name    string
	Aliases []string
	// Matches, if set, stands for a family of names, each of which is its own key. It gets them in lower case.
	Matches func(name string) bool
	// Check, if set, returns the value as it is to be saved, or an error that does not quote it.
	Check func(name, value string) (string, error)
	// Expand, if set, turns the value into other options, as with PostgreSQL's "-c name=value".
	Expand func(value string) (map[string]string, error)
	// Foreign marks the settings of another program's driver, such as the size of its pool. They have no effect on
	// the database, so a pasted URL may hold them: they are not saved, and the operator is told.
	Foreign bool
}

// The options that package connect applies for every server.
const (
	ConnectTimeoutOption  = "connect_timeout"
	CertificateNameOption = "hostnameincertificate"
)

var serverOptions = []Option{
	{
		Name:    ConnectTimeoutOption,
		Aliases: []string{"connection timeout", "timeout", "login timeout", "dial timeout"},
		Check:   checkConnectTimeout,
	},
	{Name: CertificateNameOption},
}

var foreignOptions = Option{Foreign: true, Name: "driver", Aliases: []string{
	"provider", "server version", "persist security info", "enlist", "pooling", "min pool size", "max pool size",
	"minimum pool size", "maximum pool size", "connection lifetime", "connection idle lifetime", "connection limit",
	"pool", "pool size", "pool timeout", "pool max conns", "pool min conns", "reconnect", "auto reconnect",
	"connect retry count", "connect retry interval", "keepalive", "tcp keepalive", "command timeout",
	"default command timeout", "socket timeout", "read timeout", "write timeout",
}}

// PlainName folds the ways in which drivers write one name: "Application Name", application_name, applicationName.
func PlainName(name string) string {
	return strings.Map(func(c rune) rune {
		if strings.ContainsRune(" +_-", c) {
			return -1
		}
		return c
	}, strings.ToLower(name))
}

// Option finds an option by any of its names. The Name of the result is the key to save it under.
func (d Descriptor) Option(name string) (option Option, found bool) {
	options := append(slices.Clip(d.Options), foreignOptions)
	if !d.IsFile() {
		options = append(options, serverOptions...)
	}
	plain := PlainName(name)
	isSame := func(other string) bool { return other != "" && PlainName(other) == plain }
	for _, option := range options {
		if isSame(option.Name) || slices.ContainsFunc(option.Aliases, isSame) {
			return option, true
		}
		if option.Matches != nil && option.Matches(strings.ToLower(name)) {
			option.Name = strings.ToLower(name)
			return option, true
		}
	}
	return Option{}, false
}

// CheckOptions returns the options under the keys that the engine reads, and the names of the foreign ones.
func (d Descriptor) CheckOptions(given map[string]string) (applied map[string]string, foreign []string, err error) {
	applied = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		option, found := d.Option(name)
		if !found {
			return nil, nil, fault.New(fault.Invalid, "Drawbridge cannot apply the option %q to %s", name, d.Title).
				WithHint("Leave it out. To remove it from a saved connection, run "+
					"`drawbridge connection edit NAME --option '%s='`.", name).WithID("option.unknown")
		}
		if option.Foreign {
			foreign = append(foreign, name)
			continue
		}
		settings, err := d.settingsOf(option, given[name])
		if err != nil {
			return nil, nil, err
		}
		for key, value := range settings {
			if earlier, repeated := applied[key]; repeated && earlier != value {
				return nil, nil, fault.New(fault.Invalid, "the option %q is given twice, with different values", key)
			}
			applied[key] = value
		}
	}
	return applied, foreign, nil
}

func (d Descriptor) settingsOf(option Option, value string) (settings map[string]string, err error) {
	if option.Expand != nil {
		if settings, err = d.expand(option, value); err != nil {
			return nil, fault.From(err).WithHint("Leave it out of %q, which holds settings as -c name=value. "+
				"`drawbridge connection edit NAME --option '%s='` removes them all.", option.Name, option.Name)
		}
		return settings, nil
	}
	if option.Check != nil {
		value, err = option.Check(option.Name, value)
	}
	return map[string]string{option.Name: value}, err
}

func (d Descriptor) expand(option Option, value string) (map[string]string, error) {
	inner, err := option.Expand(value)
	if err != nil {
		return nil, err
	}
	settings, foreign, err := d.CheckOptions(inner)
	if len(foreign) > 0 {
		err = fault.New(fault.Invalid, "Drawbridge cannot apply the option %q to %s", foreign[0], d.Title)
	}
	return settings, err
}

// OneOf is a Check that takes only these values, compared by PlainName. With one value, it accepts a setting that
// asks for what the engine does anyway.
func OneOf(values ...string) func(name, value string) (string, error) {
	return func(name, value string) (string, error) {
		for _, allowed := range values {
			if PlainName(allowed) == PlainName(value) {
				return allowed, nil
			}
		}
		return "", fault.New(fault.Invalid, "the option %q can only be %s", name, strings.Join(values, ", ")).
			WithHint("Change it or leave it out. `drawbridge connection edit NAME --option '%s='` removes it.", name)
	}
}

// Reserved matches settings that the guard relies on, such as the role, the syntax of strings and the time limits,
// and refuses them. It gets the names in lower case.
func Reserved(names ...string) Option {
	return Option{
		Matches: func(name string) bool { return slices.Contains(names, name) },
		Check: func(name, _ string) (string, error) {
			return "", fault.New(fault.Invalid, "the option %q would change what Drawbridge's checks rely on", name).
				WithHint("Leave it out: --user sets the account, and --timeout the time limit. "+
					"`drawbridge connection edit NAME --option '%s='` removes it.", name).WithID("option.reserved")
		},
	}
}

// checkConnectTimeout takes seconds, a duration such as 5s, or JDBC's milliseconds. Zero is the default.
func checkConnectTimeout(name, value string) (string, error) {
	text := value
	if number, err := strconv.Atoi(value); err == nil && number >= 1000 {
		text += "ms"
	} else if err == nil {
		text += "s"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout < 0 {
		return "", fault.New(fault.Invalid, "the option %q is not a number of seconds", name)
	}
	return timeout.String(), nil
}

// ConnectTimeout is how long one attempt to connect and sign in may take.
func (c Config) ConnectTimeout() time.Duration {
	timeout, _ := time.ParseDuration(c.Options[ConnectTimeoutOption]) // zero when it is not set
	return cmp.Or(timeout, 15*time.Second)
}
