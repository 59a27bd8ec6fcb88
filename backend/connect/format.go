package connect

import (
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"drawbridge/backend/storage"
)

// FormatURL writes where a connection leads, as ParseURL reads it. It never holds a password.
func FormatURL(c *storage.Connection) string {
	scheme := c.Engine
	if schemes := Describe(c.Engine).Schemes; len(schemes) > 0 {
		scheme = schemes[0]
	}
	if IsFile(c) {
		path := strings.TrimPrefix(filepath.ToSlash(c.Database), "/")
		return scheme + ":///" + strings.NewReplacer("%", "%25", "?", "%3F").Replace(path)
	}
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	text := scheme + "://"
	if c.User != "" {
		text += escape(c.User) + "@"
	}
	if !isSocket(c.Host) && strings.Contains(c.Host, ":") {
		text += "[" + strings.ReplaceAll(escape(c.Host), "%3A", ":") + "]"
	} else {
		text += escape(c.Host)
	}
	if c.Port != 0 {
		text += ":" + strconv.Itoa(c.Port)
	}
	if c.Database != "" {
		text += "/" + escape(c.Database)
	}
	separator := "?"
	add := func(name, value string) {
		if value != "" {
			text, separator = text+separator+name+"="+escape(value), "&"
		}
	}
	add("instance", c.Instance)
	add("sslmode", c.TLS.Mode)
	if c.Auth.Integrated {
		add("authentication", "integrated")
	}
	return text
}
