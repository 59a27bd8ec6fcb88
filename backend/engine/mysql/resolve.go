package mysql

import (
	"context"

	"drawbridge/backend/engine"
)

// Resolve implements engine.Catalog.
func (s *session) Resolve(
	ctx context.Context, names *engine.Names, options engine.ResolveOptions,
) (engine.Resolved, error) {
	return s.resolve(ctx, names, options.Scope)
}
