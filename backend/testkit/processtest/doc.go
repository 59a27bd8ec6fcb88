// Package processtest holds the tests that need the real binary: several processes at once, and their deaths.
package processtest
