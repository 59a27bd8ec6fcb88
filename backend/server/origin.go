package server

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"drawbridge/backend/connect/tlsbase"
)

// checkHostAndOrigin keeps web pages out. It is stricter than http.CrossOriginProtection, which lets any GET through.
func (s *Server) checkHostAndOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := r.Header.Get("Origin")
		switch {
		case !s.answersTo(r.Host):
			refuse(w, http.StatusForbidden,
				"this server does not answer to that Host; the operator can add it with --allow-host")
		case origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host:
			refuse(w, http.StatusForbidden, "requests from another web origin are refused")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// answersTo defeats DNS rebinding: a web page's own name, pointed at this machine, is not one of ours.
func (s *Server) answersTo(hostHeader string) bool {
	host := (&url.URL{Host: hostHeader}).Hostname()
	if tlsbase.IsLoopback(host) || s.certificate != nil && s.certificate.VerifyHostname(host) == nil {
		return true
	}
	return slices.ContainsFunc(s.options.AllowHosts, func(allowed string) bool {
		if name, _, err := net.SplitHostPort(allowed); err == nil {
			allowed = name
		}
		return strings.EqualFold(allowed, host)
	})
}
