// Package suite holds the tests that every engine must pass. They use real databases and real stores, and
// make their calls through the tools, as a client does.
//
// Most are data: the scenarios in testdata/cases. Each scenario gets a new database, made of
// testdata/fixtures/common.sql and its engine's own fixture, and a connection without rules. One runs with
//
//	go test ./backend/testkit/suite -run 'TestCases/postgres/shields/views'
//
// # Scenarios
//
// A line is a step. An indented line checks the step above it. A line that starts with | continues the one
// before it, and # starts a comment. {schema} stands for the default schema, {unique} for a number that no other
// scenario has, and {account} for the connection's account.
//
//	== TITLE [| ENGINE ...]    starts a scenario, for all engines or for these
//	on ENGINE ... | all        limits the steps that follow; mariadb and mysql8+ are the two kinds of mysql,
//	                           and postgres15+ is that version and later
//
//	allow | deny TYPE NAME,... ACTION,...    a name without a schema is in the default one
//	hide TABLE COLUMN | mask TABLE COLUMN [STYLE] | filter TABLE PREDICATE
//	forget                     removes every rule and shield
//	set JSON                   changes the connection's settings
//	narrow GRANT; ...          goes on with an account that has only these grants
//
//	operator approves | declines | absent    absent is the default
//	meanwhile SQL              runs while the next request waits for the operator
//	undo                       takes back the scenario's latest write that has not been undone, by its number
//	undo-last                  does what `drawbridge undo --last` does
//
//	sql SQL                    runs outside the product, with every privilege
//	stored SQL                 likewise, for its rows to be checked
//	remember SQL | unchanged   notes the rows of a query; checks all that were noted
//
//	read SQL                   calls run-read-query
//	TOOL [JSON]                calls a tool
//
// # Checks
//
// A step must succeed unless it has "fails". No reply may hold the word CANARY, which marks what a client may not see.
//
//	rows JSON                  the rows, compared as text
//	has JSON                   members of the reply, with their types; an object may have more members
//	fails CODE [TEXT]          this code, and this text in the reply
//	says TEXT | omits TEXT     in the reply, in any case
//	reaches NAME[:ACTION] ...  all that the audit lists; the action is select unless given
//	recorded JSON              members of the call's audit record
//	statement TEXT             in that record's SQL
//	asked JSON | no            members of the request for approval, or that there was none
package suite
