package postgres

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/gss"
)

// Descriptor describes the engine.
var Descriptor = engine.Descriptor{
	Name:         "postgres",
	Title:        "PostgreSQL",
	Schemes:      []string{"postgres", "postgresql"},
	DefaultPort:  defaultPort,
	Fields:       []engine.FormField{engine.HostField, engine.PortField, engine.DatabaseField, engine.UserField},
	SignIns:      []engine.SignIn{engine.PasswordSignIn, engine.IntegratedSignIn},
	SocketPrefix: ".s.PGSQL.",
	Options:      options,
	Drivers:      []string{"postgres", "psql", "npgsql"},
	Programs:     []string{"postgres", "postmaster", "pgbouncer"},
	Diagnose:     diagnose,
	Open:         Open,

	DefaultsToOSUser: true,
}

const defaultPort = 5432

func diagnose(cause error) engine.Refusal {
	refusal, isRefusal := errors.AsType[*pgconn.PgError](cause)
	_, noTicket := errors.AsType[gss.TicketError](cause)
	switch {
	case noTicket:
		return engine.NoTicket
	case strings.Contains(cause.Error(), "server refused TLS") && !isRefusal:
		return engine.NoTLS
	case !isRefusal:
		return engine.UnknownRefusal
	case refusal.Code == "3D000", refusal.Code == "42501" && refusal.SeverityUnlocalized == "FATAL":
		return engine.BadDatabase
	case !strings.HasPrefix(refusal.Code, "28"):
		return engine.UnknownRefusal
	case strings.HasSuffix(refusal.Message, "no encryption"), strings.HasSuffix(refusal.Message, "SSL off"):
		return engine.NeedsTLS
	case strings.Contains(refusal.Message, "client certificate"):
		return engine.BadHandshake
	}
	return engine.BadSignIn
}
