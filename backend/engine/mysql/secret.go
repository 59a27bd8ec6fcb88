package mysql

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"drawbridge/backend/fault"
)

// The server computes the hash mask, but its key must not be readable there. A literal would show in the process list,
// the statement history and the logs, and so would a bound parameter. A variable would show in the tables that list
// variables. So the server draws a one-time pad into variables, and the statement has only the key XOR that pad.
// No statement's text ever holds the pad, and it is erased with the transaction.

const (
	// secretMark stands before the placeholder of a secret.
	secretMark = "/*secret*/"
	// maxSecretBytes bounds the secrets of one statement, as a client can write the mark too.
	maxSecretBytes = 256
	// randomNumber has 32 bits. MariaDB has RANDOM_BYTES since 10.10.
	randomNumber = "CRC32(CONCAT(UUID(), RAND() /*!80000 , RANDOM_BYTES(8) */ /*M!101000 , RANDOM_BYTES(8) */))"
)

// standIn returns a literal that holds a secret's place, and that no client can guess.
func (st *statement) standIn(secret string) string {
	if st.secrets == nil {
		st.secrets = map[string]string{}
	}
	if st.secrets[secret] == "" {
		st.secrets[secret] = quoteString(rand.Text())
	}
	return st.secrets[secret]
}

func padVariable(n int) string { return "@drawbridge_pad" + strconv.Itoa(n) }

// setPad gives a value to the first so many variables of the pad.
func setPad(count int, value string) string {
	assignments := make([]string, count)
	for n := range assignments {
		assignments[n] = padVariable(n) + " = " + value
	}
	return "SET " + strings.Join(assignments, ", ")
}

// writeSecrets returns the statement with an expression in place of each secret's stand-in.
func (s *session) writeSecrets(st statement) (statement, error) {
	if err := s.checkPadIsHidden(len(st.secrets) > 0); err != nil || len(st.secrets) == 0 {
		return st, err
	}
	var variables []string
	for secret := range st.secrets {
		for range slices.Chunk([]byte(secret), 4) {
			variables = append(variables, padVariable(len(variables)))
		}
	}
	if len(variables) > maxSecretBytes/4 {
		return st, fault.New(fault.Refused, "the comment %s cannot stand before a parameter", secretMark)
	}
	s.conn.padLength = max(s.conn.padLength, len(variables))
	answers, err := s.conn.ask(setPad(len(variables), randomNumber), "SELECT "+strings.Join(variables, ", "))
	if err != nil {
		return st, err
	}
	n := 0
	for secret, standIn := range st.secrets {
		var numbers []string
		for chunk := range slices.Chunk([]byte(secret), 4) {
			pad, err := strconv.ParseUint(answers[1].cell(0, n), 10, 32)
			if err != nil {
				return st, fault.From(fmt.Errorf("the server drew no pad: %w", err))
			}
			plain := binary.BigEndian.Uint32(append(make([]byte, 4-len(chunk), 4), chunk...))
			numbers = append(numbers, fmt.Sprint(variables[n], " ^ ", uint64(plain)^pad))
			n++
		}
		// CHAR gives the bytes of each number, without leading zeros.
		st.sql = strings.ReplaceAll(st.sql, standIn, "CHAR("+strings.Join(numbers, ", ")+")")
	}
	return st, nil
}

// checkPadIsHidden refuses a statement that could read a pad: that of its own connection, or that of any other.
func (s *session) checkPadIsHidden(hasSecrets bool) error {
	showsPad := func(e *entry) bool {
		if e.relation == nil || !s.server.isSystemSchema(e.relation.Object.Schema) {
			return false
		}
		name := strings.ToLower(e.relation.Object.Name)
		return name == "user_variables_by_thread" || name == "user_variables" && (hasSecrets || s.conn.padLength > 0)
	}
	if s.usesAny(showsPad) {
		return fault.New(fault.Refused, "user variables cannot be listed, as hash masks keep secrets in them")
	}
	return nil
}
