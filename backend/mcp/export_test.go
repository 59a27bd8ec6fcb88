package mcp

import "time"

// WithLimits lowers the limits that are not zero.
func (o HTTPOptions) WithLimits(sessions, perSecond int, idle time.Duration) HTTPOptions {
	o.limits = httpLimits{sessions: sessions, perSecond: perSecond, idle: idle}
	return o
}
