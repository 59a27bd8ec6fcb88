package discovery

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"

	"drawbridge/backend/connect"
	"drawbridge/backend/storage"
)

// AnyProcess makes Listeners read the whole socket table.
const AnyProcess = 0

// Listeners reads the TCP ports that a process listens on from the operating system's socket table.
func Listeners(pid int) Source {
	return func(ctx context.Context, report func(Found)) {
		sockets, _ := net.ConnectionsPidWithContext(ctx, "tcp", int32(pid))
		// A server on both 127.0.0.1 and ::1 is one server, best reached by the first.
		slices.SortStableFunc(sockets, func(a, b net.ConnectionStat) int { return cmp.Compare(a.Family, b.Family) })
		seen := map[string]bool{}
		for _, socket := range sockets {
			if socket.Status != "LISTEN" {
				continue
			}
			port, program := int(socket.Laddr.Port), programOf(ctx, socket.Pid)
			engine, host := engineAt(program, port), hostOf(socket.Laddr.IP)
			name := engine + "-" + strconv.Itoa(port)
			if engine != "" && !seen[name] {
				seen[name] = true
				report(found("port", name, program, storage.Connection{Engine: engine, Host: host, Port: port}))
			}
		}
	}
}

// programOf is empty for a process that this user may not look at.
func programOf(ctx context.Context, pid int32) string {
	if pid == 0 {
		return ""
	}
	name, _ := (&process.Process{Pid: pid}).NameWithContext(ctx)
	return name
}

func engineAt(program string, port int) string {
	program = strings.TrimSuffix(strings.ToLower(program), ".exe")
	name := connect.EngineOnPort(port)
	for _, descriptor := range connect.Engines {
		if slices.Contains(descriptor.OtherPorts, port) {
			return ""
		}
		if slices.Contains(descriptor.Programs, program) {
			name = descriptor.Name
		}
	}
	return name
}

func hostOf(listening string) string {
	address, err := netip.ParseAddr(listening)
	if err != nil || address.IsUnspecified() { // lsof, on macOS, writes *
		return "localhost"
	}
	return address.Unmap().String()
}
