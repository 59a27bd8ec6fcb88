package importer

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"drawbridge/backend/connect"
	"drawbridge/backend/fault"
)

var samples = []struct {
	name, text string
	want       []string
}{
	{".env", `# local set-up
APP_KEY="-----BEGIN
abc=
-----END"
DB_HOST=localhost
DB_PASSWORD=hunter2
DB_MAX_ROWS = "250" # rows
export DB_SHOP=postgres://app:pa$SWORD#1@${DB_HOST}/café # main
DB_Crm='mysql://app:${literal}@db/crm'
DB_HR="Server=db\ONE;Database=hr;User Id=sa;Password=a\"b"
# DB_OLD=postgres://db/old
DB_CACHE=redis://:hunter2@db
DB_NOTES=sqlite:///./notes.db
DB_LOGS=postgres://app:${UNSET}@db/logs
DB_WEB=postgres://app:${FROM_OUTSIDE}@${UNSET:-web}/web
DB_ZOO="postgres://app:hunter2@db/zoo
`, []string{
		"cache: the URL's scheme is not one of postgres, mysql, sqlserver, sqlite",
		"crm mysql://app@db/crm password=${literal} rows=250",
		`hr sqlserver://sa@db/hr?instance=ONE password=a"b rows=250`,
		"logs: it refers to the variable UNSET, which is not set",
		"notes notes.db rows=250",
		"shop postgres://app@localhost/caf%C3%A9 password=pa$SWORD#1 rows=250",
		"web postgres://app@web/web password=outside rows=250",
		"zoo: the quotes on line 16 do not enclose its whole value",
	}},
	{"servers.yaml", `defaults: &usual
  dialect: mssql
  host: db\ONE
servers:
  shop:
    <<: *usual
    database: 007
    auth: sql
    username: sa
    password_env: SHOP_PASSWORD
    max_rows: "50"
    read_only: true
  hr: {<<: *usual, port: 1444, auth: Windows, password_env: UNUSED}
  crm: {dialect: postgresql, host: db, username: app, password: 0123}
  notes: {dialect: sqlite, database: notes.db}
  legacy: {dialect: oracle, host: db}
  nowhere: {dialect: mysql}
  odd: {dialect: mysql, host: db, max_rows: lots}
  flat: hunter2
`, []string{
		"shop sqlserver://sa@db/007?instance=ONE env=SHOP_PASSWORD rows=50 [read_only was not imported]",
		"hr sqlserver://db:1444?instance=ONE&authentication=integrated",
		"crm postgres://app@db password=0123",
		"notes notes.db",
		"legacy: its dialect is not one of postgres, mysql, sqlserver, sqlite",
		"nowhere: it has no host",
		"odd: max_rows is not a whole number above zero",
		"flat: the settings at line 19 must each be given once, as name: value",
	}},
	{"dbhub.toml", `[[sources]]
id = "shop"
dsn = "postgres://app:${FROM_OUTSIDE}@db/shop"
sslmode = "verify-ca"
query_timeout = 60
ssh_host = "bastion"
ssh_port = 2222
ssh_user = "deploy"
ssh_password = "tunnel"
ssh_proxy_jump = "edge, root@inner:23"

[[sources]]
id = "hr"
type = "sqlserver"
host = "db"
port = 1444
user = "app"
domain = "CORP"
authentication = "ntlm"
password = "${HR_PASSWORD}"
init_script = "SELECT 1"

[[sources]]
id = "scratch"
dsn = "sqlite:///:memory:"

[[tools]]
name = "execute_sql"
source = "shop"
max_rows = 20
`, []string{
		"shop postgres://app@db/shop?sslmode=verify-ca password=outside rows=20 timeout=60 ssh=[deploy@edge " +
			"root@inner:23]deploy@bastion:2222/tunnel",
		"hr sqlserver://CORP%5Capp@db:1444 env=HR_PASSWORD [init_script was not imported]",
		"scratch: a SQLite connection needs a file",
	}},
	{"strings.txt", "# two\nServer=db,1444;Database=shop;User Id=sa;Password='a;b'\n\nData " +
		"Source=notes.db\nServer=db;Password=x;hunter2\n", []string{
		"shop sqlserver://sa@db:1444/shop password=a;b", "notes notes.db",
		"strings: line 5: the connection string is not a list of name=value parts",
	}},
	{"appsettings.json", `// settings
{"Logging": {"Level": 1}, "ConnectionStrings": {
  "Shop": "Server=.\\ONE;Database=shop;Trusted_Connection=True", /* Npgsql */
  "Crm": "Host=db;Username=app;Password=pw",
  "Redis": "db:6379,password=hunter2",
}}
`, []string{
		"Crm postgres://app@db password=pw", "Redis: it names no Server, Data Source or Host",
		"Shop sqlserver://localhost/shop?instance=ONE&authentication=integrated",
	}},
	{"web.config", `<?xml version="1.0" encoding="utf-16"?>
<configuration><appSettings><add key="a" value="b"/></appSettings><connectionStrings>
  <!-- <add name="old" connectionString="Server=old"/> -->
  <add name="crm" providerName="MySql.Data.MySqlClient" connectionString="Server=db;Uid=app;Pwd=a&amp;b"/>
</connectionStrings></configuration>
`, []string{"crm mysql://app@db password=a&b"}},
}

func outside(name string) (string, bool) {
	if name == "FROM_OUTSIDE" {
		return "outside", true
	}
	return "", false
}

func summary(entry Entry) string {
	c := entry.Connection
	if entry.Err != nil {
		return c.Name + ": " + entry.Err.Error()
	}
	text := c.Name + " " + connect.FormatURL(&c)
	if c.Engine == "sqlite" && filepath.IsAbs(c.Database) {
		text = c.Name + " " + filepath.Base(c.Database)
	}
	for _, part := range []string{" password=" + entry.Secrets.Password, " env=" + c.Auth.Env,
		fmt.Sprint(" rows=", c.Limits.MaxRows), fmt.Sprint(" timeout=", c.Limits.TimeoutSeconds)} {
		if !strings.HasSuffix(part, "=") && !strings.HasSuffix(part, "=0") {
			text += part
		}
	}
	if c.SSH != nil {
		text += fmt.Sprintf(" ssh=%v%s/%s", c.SSH.Jumps, c.SSH.Target, entry.Secrets.SSH)
	}
	if len(entry.Notes) > 0 {
		text += fmt.Sprint(" ", entry.Notes)
	}
	return text
}

func TestEachFormatAsPeopleSaveIt(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "notes.db"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, sample := range samples {
		windows := strings.ReplaceAll(sample.text, "\n", "\r\n")
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		for form, text := range map[string]string{"plain": sample.text, "CRLF": windows,
			"BOM": "\uFEFF" + sample.text, "UTF-16": wide,
			"no last newline": strings.TrimSuffix(sample.text, "\n")} {
			entries, err := read(filepath.Join(dir, sample.name), []byte(text), outside)
			var got []string
			for _, entry := range entries {
				got = append(got, summary(entry))
			}
			if err != nil || !slices.Equal(got, sample.want) {
				t.Fatalf("%s, %s: %v\n%s", sample.name, form, err, strings.Join(got, "\n"))
			}
		}
	}
}

func TestBadFilesNameTheCauseAndNotThePassword(t *testing.T) {
	var crowd, doubling strings.Builder
	for i := range MaxEntries + 1 {
		fmt.Fprintf(&crowd, "DB_%d=mysql://db\n", i)
		fmt.Fprintf(&doubling, "A%d=x${A%d:-}${A%[2]d:-}\n", i+1, i)
	}
	for text, words := range map[string]string{
		"":                                      "no connection",
		"hunter2":                               "no connection",
		"DB_PASSWORD=hunter2":                   "no connection",
		doubling.String() + "DB_A=${A9}":        "no connection",
		"\nDB_A=mysql://a:hunter2\xe9@db":       "line 2 is not UTF-8",
		"DB_MAX_ROWS=-1\nDB_A=mysql://db":       "DB_MAX_ROWS",
		"servers:\n  a:\n\tpassword: hunter2":   "YAML near line 3",
		"servers:\n  a: {password: *hunter2}":   "YAML",
		"servers: [hunter2]":                    "must map",
		"[[sources]]\npassword = hunter2":       "TOML near line 2",
		"sources = 'hunter2'":                   "lists of tables",
		"{\n\"ConnectionStrings\": hunter2}":    "JSON near line 2",
		`{"ConnectionStrings": ["hunter2"]}`:    "must map",
		"<a>\n<add b='x&hunter2;'/></a>":        "XML near line 2",
		"Server=db;\nPassword=hunter2":          "line 2 is not a connection string",
		crowd.String():                          "more than 1000 connections",
		strings.Repeat("#", MaxFileSize+1):      "larger",
		"{\"a\":" + strings.Repeat("[", 1<<19):  "more than",
		"sources=" + strings.Repeat("[", 1<<19): "more than",
	} {
		_, err := read("file", []byte(text), outside)
		if problem := fault.From(err); !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), words) ||
			strings.Contains(fmt.Sprint(problem.Message, problem.Hint, problem.Cause), "hunter2") {
			t.Errorf("%.50q gave %v; want %q", text, err, words)
		}
	}
}

func TestEnvironmentIsTakenAsItIs(t *testing.T) {
	t.Setenv("DB_MAX_ROWS", "7")
	t.Setenv("DB_IMPORTED", "mysql://app:${a} #b@db/shop")
	entries, err := ReadEnvironment()
	if !slices.ContainsFunc(entries, func(e Entry) bool {
		return summary(e) == "imported mysql://app@db/shop password=${a} #b rows=7"
	}) {
		t.Errorf("got %d entries, %v", len(entries), err)
	}
}

func FuzzRead(f *testing.F) {
	for _, sample := range samples {
		f.Add([]byte(sample.text))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
		entries, err := read(filepath.Join(dir, "file"), content, outside)
		if err != nil && !fault.Is(err, fault.Invalid) || err == nil && len(entries) == 0 {
			t.Fatalf("gave %d entries and %v", len(entries), err)
		}
		for _, entry := range entries {
			if entry.Err == nil && connect.Check(&entry.Connection) != nil ||
				entry.Err != nil && entry.Secrets != (connect.Secrets{}) {
				saved, _ := json.Marshal(entry.Connection)
				t.Fatalf("gave %s with %v", saved, entry.Err)
			}
		}
	})
}
