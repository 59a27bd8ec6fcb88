package pii

import (
	"slices"
	"strings"
	"unicode"
)

// Column is what is known of a column when judging it.
type Column struct {
	Table, Name string
	// Sample is some of its values, without NULLs and empty strings.
	Sample [][]byte
}

// Evidence is why a column is taken to hold a kind of data. It holds no value.
type Evidence struct {
	Kind   Kind
	ByName bool
	// Matched is how many sampled values have the kind's shape.
	Matched int
}

// Judge goes by the sample when at least half of it has one shape, and otherwise by the name.
func Judge(column Column) (evidence Evidence, found bool) {
	counts := map[Kind]int{}
	for _, value := range column.Sample {
		if kind := Recognise(value); kind != "" {
			counts[kind]++
			if counts[kind] > evidence.Matched {
				evidence.Kind = kind
				evidence.Matched = counts[kind]
			}
		}
	}
	named := kindOfName(words(column.Table), words(column.Name))
	if evidence.Matched == 0 || evidence.Matched*2 < len(column.Sample) {
		evidence.Kind = named
		evidence.Matched = counts[named]
	}
	evidence.ByName = named == evidence.Kind
	return evidence, evidence.Kind != ""
}

// namings lists the endings that mark each kind, written without separators. The first match wins.
var namings = [...]struct {
	kind    Kind
	endings string
}{
	{PasswordHash, "password passwd pwd passwordhash passhash pwhash pwdhash passworddigest passwordsalt passphrase " +
		"passwort"},
	{Token, "token tokenhash secret secretkey apikey accesskey privatekey sessionkey otp totp recoverycodes"},
	{Email, "email emails emailaddress emailaddr mail mailaddress courriel correo"},
	{Phone, "phone phonenumber phoneno telephone telephonenumber tel telno mobile mobilenumber mobileno " +
		"cellphone fax faxnumber msisdn telefon telefono"},
	{Card, "cardnumber cardno cardnum creditcard ccnumber ccnum pan cvv cvc"},
	{IBAN, "iban ibannumber bankaccount bankaccountnumber"},
	{NationalID, "ssn socialsecurity socialsecuritynumber nationalid nationalidnumber nino nationalinsurancenumber" +
		" passport passportnumber passportno taxid taxnumber driverslicense driverlicense drivinglicence " +
		"bsn cpf dni aadhaar personnummer"},
	{PersonName, "firstname lastname middlename fullname surname givenname familyname maidenname forename fname " +
		"lname contactname customername employeename patientname holdername cardholder vorname nachname"},
}

// people are the tables in which a column called just "name" is a person's.
const people = "user customer client employee staff person people patient member contact student teacher guest " +
	"applicant candidate subscriber"

func kindOfName(table, column []string) Kind {
	if len(column) == 0 || inList(column[0], "is has use show send allow num count") && len(column) > 1 {
		return ""
	}
	for _, naming := range namings {
		for first := range column {
			if inList(strings.Join(column[first:], ""), naming.endings) {
				return naming.kind
			}
		}
	}
	if slices.Equal(column, []string{"name"}) && len(table) > 0 &&
		inList(strings.TrimSuffix(table[len(table)-1], "s"), people) {
		return PersonName
	}
	return ""
}

func inList(word, list string) bool {
	return strings.Contains(list, word) && slices.Contains(strings.Fields(list), word)
}

// words splits snake_case and camelCase, in lower case and without digits.
func words(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if !unicode.IsLetter(r) {
			r = ' '
		} else if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.Fields(spaced.String())
}
