package server

import "time"

// WithLimits lowers the limits that are not zero.
func (o Options) WithLimits(sessions, perSecond int, idle time.Duration) Options {
	o.limits = limits{sessions: sessions, perSecond: perSecond, idle: idle}
	return o
}
