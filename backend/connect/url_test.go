package connect

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// pasted maps what people paste to its plain form, and its password.
var pasted = []struct{ text, want, password string }{
	{"postgres://app:pw@db.example:5433/shop", "postgres://app@db.example:5433/shop", "pw"},
	{` "POSTGRESQL+asyncpg://db/shop/" `, "postgres://db/shop", ""},
	{"postgres://app:p@ss:w/rd #1?x@db/shop", "postgres://app@db/shop", "p@ss:w/rd #1?x"},
	{"postgres://app:12/x?a=b@db/shop", "postgres://app@db/shop", "12/x?a=b"},
	{"postgres://app:p%40ss+%2F@db/my%20shop", "postgres://app@db/my%20shop", "p@ss+/"},
	{"postgres://app:100%sure@db", "postgres://app@db", "100%sure"},
	{"postgres://app@azure:pw@db/shop", "postgres://app%40azure@db/shop", "pw"},
	{"postgres://db/shop?user=me@corp&password=a@b/c#d&e+f&sslmode=require",
		"postgres://me%40corp@db/shop?sslmode=require", "a@b/c#d&e+f"},
	{"postgres://app:pw@[2001:db8::1]:5433/shop", "postgres://app@[2001:db8::1]:5433/shop", "pw"},
	{"postgres://[fe80::1%25eth0]/shop", "postgres://[fe80::1%25eth0]/shop", ""},
	{"postgres:///shop", "postgres://localhost/shop", ""},
	{"postgres://app@/shop?host=/run/postgresql&port=5433", "postgres://app@%2Frun%2Fpostgresql:5433/shop", ""},
	{"postgres://%2Frun%2Fpg%2F.s.PGSQL.5433/shop", "postgres://%2Frun%2Fpg:5433/shop", ""},
	{"postgres://db/shop?sslmode=allow", "postgres://db/shop?sslmode=prefer", ""},
	{"postgres://db/shop?sslrootcert=system", "postgres://db/shop?sslmode=verify-full", ""},
	{"jdbc:postgresql://db/shop?user=app&password=pw&ssl=true", "postgres://app@db/shop?sslmode=verify-full", "pw"},
	{"mariadb+pymysql://root:@db:3307/shop?ssl-mode=VERIFY_IDENTITY", "mysql://root@db:3307/shop?sslmode=verify-full",
		""},
	{"mysql://app:pw@tcp(db:3307)/shop?tls=skip-verify", "mysql://app@db:3307/shop?sslmode=require", "pw"},
	{"mysql://app@unix(/run/mysqld/mysqld.sock)/shop", "mysql://app@%2Frun%2Fmysqld%2Fmysqld.sock/shop", ""},
	{"mysql://db/shop?useSSL=false&allowPublicKeyRetrieval=true", "mysql://db/shop?sslmode=disable", ""},
	{"mysql://db/shop?useSSL=true&verifyServerCertificate=false", "mysql://db/shop?sslmode=require", ""},
	{"mysql://db?useSSL=true&requireSSL=false", "mysql://db?sslmode=verify-full", ""},
	{"mysql://db?requireSSL=false", "mysql://db?sslmode=prefer", ""},
	{"mysql://db?sslMode=VERIFY_IDENTITY&useSSL=false&verifyServerCertificate=false",
		"mysql://db?sslmode=verify-full", ""},
	{"mysql://db?ssl_verify_cert=true&ssl_verify_identity=false", "mysql://db?sslmode=verify-ca", ""},
	{"mysql://db?ssl_verify_identity=true&ssl_verify_cert=false", "mysql://db?sslmode=verify-full", ""},
	{"postgres://db?sslmode=require&ssl=true", "postgres://db?sslmode=require", ""},
	{"Server=db;Encrypt=Strict;TrustServerCertificate=true", "sqlserver://db?sslmode=verify-full", ""},
	{`mysql://db/shop?ssl={"rejectUnauthorized":true}`, "mysql://db/shop?sslmode=verify-full", ""},
	{`mssql://sa:a;b@db\SQLEXPRESS/shop`, "sqlserver://sa@db/shop?instance=SQLEXPRESS", "a;b"},
	{`mssql://CORP\app:pw@db%5CONE:1444/shop`, "sqlserver://CORP%5Capp@db:1444/shop?instance=ONE", "pw"},
	{"sqlserver://sa:pw@db/ONE?database=shop&encrypt=disable", "sqlserver://sa@db/shop?instance=ONE&sslmode=disable",
		"pw"},
	{"sqlserver://db?database=shop&encrypt=true&TrustServerCertificate=yes", "sqlserver://db/shop?sslmode=require", ""},
	{"mssql+pyodbc://db/shop?driver=ODBC+Driver+18&trusted_connection=yes",
		"sqlserver://db/shop?authentication=integrated", ""},
	{"mssql+pyodbc:///?odbc_connect=Server%3Ddb%2C1444%3BUID%3Dsa%3BPWD%3Dpw", "sqlserver://sa@db:1444", "pw"},
	{"jdbc:sqlserver://db:1444;databaseName=shop;user=sa;password={a;b}}@};encrypt=false",
		"sqlserver://sa@db:1444/shop?sslmode=prefer", "a;b}@"},
	{`Server=tcp:db,1444;Initial Catalog=shop;User ID=sa;Password="a;""b://";Encrypt=True;`,
		"sqlserver://sa@db:1444/shop?sslmode=verify-full", `a;"b://`},
	{`Data Source=.\SQLEXPRESS; Integrated Security=SSPI`,
		"sqlserver://localhost?instance=SQLEXPRESS&authentication=integrated", ""},
	{"Host=db;Username=app;Password=a=b;SSL Mode=VerifyFull", "postgres://app@db?sslmode=verify-full", "a=b"},
	{"Server=db;Port=3306;Uid=app;Pwd='pw';SslMode=None", "mysql://app@db:3306?sslmode=disable", "pw"},
}

func TestPastedURLs(t *testing.T) {
	for _, c := range pasted {
		connection, password, err := ParseURL(c.text)
		if got := FormatURL(&connection); got != c.want || password != c.password || err != nil {
			t.Errorf("%s\n got %s with %q, %v\nwant %s with %q", c.text, got, password, err, c.want, c.password)
		}
	}
}

func TestSettingsReachTheConnection(t *testing.T) {
	t.Chdir(t.TempDir())
	got, _, err := ParseURL("postgres://db/shop?sslrootcert=ca.pem&sslcert=c.pem&sslkey=k.pem" +
		"&currentSchema=hr&krbsrvname=pg")
	want := storage.Connection{Engine: "postgres", Host: "db", Database: "shop",
		Options: map[string]string{"search_path": "hr", "krbsrvname": "pg"},
		TLS: storage.TLS{
			CAFile: Absolute("", "ca.pem"), CertFile: Absolute("", "c.pem"), KeyFile: Absolute("", "k.pem"),
		}}
	if err != nil || !reflect.DeepEqual(got, want) || !filepath.IsAbs(got.TLS.CAFile) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOtherDriversSpellingsAreNotDropped(t *testing.T) {
	for text, want := range map[string]map[string]string{
		"Host=db;Channel Binding=Require;Application Name=bi": {"channel_binding": "require",
			"application_name": "bi"},
		"postgres://db?requireAuth=scram-sha-256&kerberosServerName=pg": {"require_auth": "scram-sha-256",
			"krbsrvname": "pg"},
		"Server=db;Host Name In Certificate=sql.example": {"hostnameincertificate": "sql.example"},
	} {
		if got, _, err := ParseURL(text); err != nil || !reflect.DeepEqual(got.Options, want) {
			t.Errorf("%s gave %v, %v", text, got.Options, err)
		}
	}
}

func TestBadURLsNameTheCauseAndNotThePassword(t *testing.T) {
	for text, words := range map[string]string{
		"":                                               "empty",
		"oracle://app:hunter2@db/shop":                   "scheme",
		"app:hunter2@db/shop":                            "neither",
		"postgres:/app:hunter2@db/shop":                  "neither",
		"postgres://app:hunter2/shop":                    "port",
		"postgres://app:hunter2@db:70000/shop":           "port",
		"postgres://app:hunter2@d b/shop":                "host",
		"postgres://app:hunter2@a,b/shop":                "several hosts",
		"postgres://app:hunter2@db/my@shop":              "which @",
		"postgres://app:hunter2@db/shop\nx":              "line break",
		"postgres://db?password=x&hunter2=y":             "where the password",
		"postgres://db?sslpassword=hunter2":              "secret",
		"postgres://db?access_token=hunter2":             "secret",
		"postgres://db?sslmode=hunter2":                  "TLS mode",
		"host=db user=app password=hunter2":              "host",
		"Server=db;Password=x;hunter2":                   "name=value",
		`Server=db;Password="hunter2`:                    "name=value",
		"Server=db;Port=1;Password=hunter2":              "which engine",
		`Server=(localdb)\x;Password=hunter2`:            "LocalDB",
		"sqlite::memory:":                                "needs a file",
		"mysql://" + strings.Repeat("hunter2", 1<<12):    "longer",
		"mssql://db?authentication=ActiveDirectoryOther": "not supported",
	} {
		_, _, err := ParseURL(text)
		if !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), words) ||
			strings.Contains(said(err), "hunter2") {
			t.Errorf("%.60q gave %s; want %q", text, said(err), words)
		}
	}
}

// said is all that an error holds.
func said(err error) string {
	if err == nil {
		return "no error"
	}
	problem := fault.From(err)
	return fmt.Sprint(problem.Message, " | ", problem.Hint, " | ", problem.Cause)
}

func TestSQLitePaths(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	for _, name := range []string{"shop.db", "a b@c=#50%25.db"} {
		file := filepath.Join(dir, name)
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		rooted := strings.TrimPrefix(filepath.ToSlash(file), "/")
		for _, text := range []string{file, name, "./" + name, "~/" + name, "sqlite:///./" + name, "sqlite:" + name,
			"sqlite:///" + rooted,
			"sqlite+pysqlite:///" + file, "file:///" + rooted, "Data Source=" + file + ";Mode=ReadOnly",
			FormatURL(&storage.Connection{Engine: "sqlite", Database: file}) + "?mode=ro"} {
			if got, _, err := ParseURL(text); err != nil || got.Engine != "sqlite" || got.Database != file {
				t.Errorf("%s gave %q, %v", text, got.Database, err)
			}
		}
	}
	for text, words := range map[string]string{"missing.db": "no file", "sqlite:///./missing.db": "no file",
		dir:               "not a file",
		`C:\none\shop.db`: `no file at C:\none\shop.db`, `sqlite:///C:\none\shop.db`: `no file at C:\none\shop.db`} {
		if _, _, err := ParseURL(text); !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), words) {
			t.Errorf("%s gave %v; want %q", text, err, words)
		}
	}
	if exists("missing.db") {
		t.Error("the missing file was created")
	}
}

func TestTLSIsVerifiedUnlessOnLoopback(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://db": VerifyFull, "mysql://10.0.0.1": VerifyFull, "mssql://localhost.example": VerifyFull,
		"postgres://127.0.0.1.example": VerifyFull,
		"postgres://localhost":         Prefer, "mysql://127.0.0.2": Prefer, "postgres://[::1]": Prefer,
		"postgres://%2Frun":                                Disable,
		"postgres://localhost?sslrootcert=ca.pem":          VerifyFull,
		"postgres://db?sslmode=require&sslrootcert=ca.pem": VerifyCA,
	} {
		if connection, _, err := ParseURL(text); err != nil || TLSMode(&connection) != want {
			t.Errorf("%s runs in %s, %v; want %s", text, TLSMode(&connection), err, want)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	for _, c := range pasted {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		connection, _, err := ParseURL(text)
		if err != nil {
			if !fault.Is(err, fault.Invalid) {
				t.Fatalf("not an invalid: %v", err)
			}
			return
		}
		if plain := FormatURL(&connection); connection.Engine != "sqlite" && len(plain) <= maxURL {
			if again, password, err := ParseURL(plain); err != nil || password != "" || FormatURL(&again) != plain {
				t.Fatalf("%s came back as %s, %v", plain, FormatURL(&again), err)
			}
		}
	})
}

// FuzzPasswordStaysAPassword puts anything between two marks, unescaped, where a password goes.
func FuzzPasswordStaysAPassword(f *testing.F) {
	for _, c := range pasted {
		f.Add(c.password)
	}
	f.Fuzz(func(t *testing.T, middle string) {
		if firstSetting(middle) < len(middle) {
			t.Skip("a password that holds ?name= of a known setting must be escaped")
		}
		for _, scheme := range []string{"postgres", "mssql"} {
			connection, _, err := ParseURL(scheme + "://app:MARK" + middle + "MARK@db/shop?sslmode=require")
			saved, _ := json.Marshal(connection)
			if strings.Contains(string(saved)+said(err), "MARK") || err == nil && connection.Host != "db" {
				t.Fatalf("gave %s, %s", saved, said(err))
			}
		}
	})
}
