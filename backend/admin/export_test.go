package admin

import (
	"drawbridge/backend/connect/secret"
)

// Keeper lets a test look for secrets that should be gone.
func (a *Admin) Keeper() *secret.Keeper { return a.secrets }

// AuditLog lets a test break the log.
func (a *Admin) AuditLog() auditLog { return a.audit }
