// Package server serves MCP over HTTP: the listener, tokens, limits, and the Host and Origin checks.
package server

import (
	"context"

	"drawbridge/backend/mcp"
)

// Options say where and how to listen.
type Options = mcp.HTTPOptions

// Server is a running listener.
type Server = mcp.HTTP

// Listen starts to serve, and returns once the address is bound.
func Listen(service *mcp.Service, options Options) (*Server, error) {
	return service.ListenHTTP(context.Background(), options)
}
