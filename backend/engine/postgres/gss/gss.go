// Package gss signs in to PostgreSQL with Kerberos, or with SSPI on Windows.
package gss

import (
	"io"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"drawbridge/backend/fault"
)

// Register sets a variable that the driver keeps for the whole process.
var Register = sync.OnceFunc(func() { pgconn.RegisterGSSProvider(newGSS) })

// TicketError marks a failure of Kerberos or SSPI on our side.
type TicketError struct{ error }

func noTicket(cause error, problem *fault.Error) error { return problem.WithCause(TicketError{cause}) }

// Frontend has the driver treat a Windows server's request for SSPI, which it does not know, as one for
// GSSAPI. The exchange that follows is the same.
func Frontend(from io.Reader, to io.Writer) *pgproto3.Frontend {
	return pgproto3.NewFrontend(&sspiAsGSS{from: from}, to)
}

const sspiRequest = "R\x00\x00\x00\x08\x00\x00\x00\x09"

// sspiAsGSS looks only at the server's first bytes.
type sspiAsGSS struct {
	from    io.Reader
	matched int
}

func (s *sspiAsGSS) Read(buffer []byte) (int, error) {
	n, err := s.from.Read(buffer)
	for i := 0; i < n && s.matched < len(sspiRequest); i++ {
		if buffer[i] != sspiRequest[s.matched] {
			s.matched = len(sspiRequest)
			continue
		}
		s.matched++
		if s.matched == len(sspiRequest) {
			buffer[i] = pgproto3.AuthTypeGSS
		}
	}
	return n, err
}
