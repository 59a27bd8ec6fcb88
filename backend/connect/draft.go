package connect

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// Draft gathers a connection from settings, by any of the names that drivers give them.
type Draft struct {
	storage.Connection
	Password string
	// Dir is where relative paths start. Empty is the working directory.
	Dir string
	// Notes name the settings of another program's driver, which were left out.
	Notes []fault.Text

	tls tlsSettings
}

type settingKind uint8

const (
	unknownSetting settingKind = iota
	optionSetting              // known not to be a piece of a password, and left to the engine
	addressSetting
	socketSetting
	portSetting
	instanceSetting
	databaseSetting
	userSetting
	passwordSetting
	integratedSetting
	authenticationSetting
	odbcSetting
	tlsModeSetting
	useTLSSetting
	requireTLSSetting
	encryptSetting
	trustSetting
	verifySetting
	verifyNameSetting
	caSetting
	certificateSetting
	keySetting
)

func kindOf(name string) settingKind {
	switch engine.PlainName(name) {
	case "host", "hostaddr", "server", "servername", "datasource", "address", "addr", "networkaddress":
		return addressSetting
	case "socket", "unixsocket", "socketpath":
		return socketSetting
	case "port", "portnumber":
		return portSetting
	case "instance", "instancename":
		return instanceSetting
	case "database", "dbname", "databasename", "initialcatalog":
		return databaseSetting
	case "user", "username", "userid", "uid":
		return userSetting
	case "password", "pwd", "passwd", "pass":
		return passwordSetting
	case "integratedsecurity", "trustedconnection":
		return integratedSetting
	case "authentication", "fedauth", "authenticator":
		return authenticationSetting
	case "odbcconnect":
		return odbcSetting
	case "sslmode":
		return tlsModeSetting
	case "ssl", "tls", "usessl":
		return useTLSSetting
	case "requiressl":
		return requireTLSSetting
	case "encrypt":
		return encryptSetting
	case "trustservercertificate":
		return trustSetting
	case "sslverifycert", "sslverifyservercert", "verifyservercertificate", "sslaccept":
		return verifySetting
	case "sslverifyidentity":
		return verifyNameSetting
	case "sslrootcert", "sslca", "certificate", "rootcertificate", "cacertificatefile", "serversslcert",
		"servercertificate":
		return caSetting
	case "sslcert", "sslcertificate":
		return certificateSetting
	case "sslkey":
		return keySetting
	case "sslpassword":
		return optionSetting
	}
	for _, descriptor := range Engines {
		if _, known := descriptor.Option(name); known && !strings.Contains(name, ".") {
			return optionSetting
		}
	}
	return unknownSetting
}

// Set applies one setting. One that it does not know must be an option of the engine.
func (d *Draft) Set(name, value string) (err error) {
	switch kindOf(name) {
	case addressSetting:
		if IsFile(&d.Connection) {
			d.Database = value
			return nil
		}
		return d.setAddress(value)
	case socketSetting:
		d.Host = d.absolute(strings.Trim(value, "()"))
	case portSetting:
		return d.setPort(value)
	case instanceSetting:
		d.Instance = value
	case databaseSetting:
		d.Database = value
	case userSetting:
		d.User = value
	case passwordSetting:
		d.Password = value
	case integratedSetting:
		d.Auth.Integrated, err = truth(name, value)
	case authenticationSetting:
		return d.setAuthentication(value)
	case odbcSetting:
		return d.setPairs(value)
	case tlsModeSetting, useTLSSetting, requireTLSSetting, encryptSetting, trustSetting, verifySetting,
		verifyNameSetting:
		return d.tls.set(name, value)
	case caSetting:
		if value == "system" { // libpq's word for the default here
			d.tls.systemRoots = true
			return nil
		}
		d.TLS.CAFile = value
	case certificateSetting:
		d.TLS.CertFile = value
	case keySetting:
		d.TLS.KeyFile = value
	default:
		return d.setOption(name, value)
	}
	return err
}

func (d *Draft) setOption(name, value string) error {
	plain := engine.PlainName(name)
	for _, word := range []string{"password", "passphrase", "pwd", "secret", "token", "apikey", "credential"} {
		if _, notSwitch := truth(name, value); notSwitch != nil && value != "" && strings.Contains(plain, word) {
			return fault.New(fault.Invalid, "a setting with %q in its name holds a secret that Drawbridge cannot use",
				word).
				WithHint("Remove it. Give a token with --password-command, and a client key without a passphrase.")
		}
	}
	if plain == "" || Describe(d.Engine).Name == "" { // Finish refuses an unknown engine
		return nil
	}
	applied, foreign, err := Describe(d.Engine).CheckOptions(map[string]string{name: value})
	if len(foreign) > 0 {
		note := fault.Textf("%s was left out: it is a setting of another program's driver", name).
			WithID("connection.foreignOption")
		d.Notes = append(d.Notes, note)
	}
	if d.Options == nil && len(applied) > 0 {
		d.Options = map[string]string{}
	}
	maps.Copy(d.Options, applied)
	return err
}

// Unset removes an option under all of its names.
func (d *Draft) Unset(name string) {
	descriptor := Describe(d.Engine)
	option, _ := descriptor.Option(name)
	maps.DeleteFunc(d.Options, func(key, _ string) bool {
		saved, _ := descriptor.Option(key)
		return strings.EqualFold(key, name) || option.Name != "" && !option.Foreign && saved.Name == option.Name
	})
}

func (d *Draft) setAuthentication(method string) error {
	switch engine.PlainName(method) {
	case "", "sql", "sqlpassword", "notspecified":
	case "windows", "integrated", "krb5", "kerberos", "winsspi", "sspi":
		d.Auth.Integrated = true
	case "ntlm": // a DOMAIN\user with a password, which the driver tells by the name
	default:
		return fault.New(fault.Invalid, "this way of signing in is not supported").
			WithHint("Use a password, --password-command or integrated authentication.")
	}
	return nil
}

func truth(name, value string) (bool, error) {
	switch engine.PlainName(value) {
	case "true", "yes", "1", "on", "sspi", "mandatory", "strict":
		return true, nil
	case "false", "no", "0", "off", "optional", "acceptinvalidcerts":
		return false, nil
	}
	return false, fault.New(fault.Invalid, "the value of %s is neither true nor false", name)
}

// Finish settles the settings that depend on each other, and checks the whole.
func (d *Draft) Finish() (connection storage.Connection, password string, err error) {
	if IsFile(&d.Connection) {
		d.Database, d.Password = d.absolute(d.Database), ""
	} else {
		d.Host = cmp.Or(d.Host, "localhost")
		d.settleTLS()
	}
	folder, file := path.Split(d.Host)
	if prefix := Describe(d.Engine).SocketPrefix; prefix != "" && strings.HasPrefix(file, prefix) {
		d.Host = path.Clean(folder)
		err = d.setPort(strings.TrimPrefix(file, prefix))
	}
	if d.Auth.Integrated {
		d.Password = ""
	}
	if err = cmp.Or(err, Check(&d.Connection)); err != nil {
		return storage.Connection{}, "", err
	}
	return d.Connection, d.Password, nil
}

func (d *Draft) settleTLS() {
	d.TLS.Mode = cmp.Or(d.tls.mode(), d.TLS.Mode)
	for _, file := range []*string{&d.TLS.CAFile, &d.TLS.CertFile, &d.TLS.KeyFile} {
		*file = d.absolute(*file)
	}
}
