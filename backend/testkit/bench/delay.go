package main

import (
	"net"
	"strconv"
	"strings"
	"time"
)

const addedLatency = 20 * time.Millisecond

// distant returns the same database behind a proxy that adds latency, half of it each way.
func (r *run) distant(d database) database {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	r.Cleanup(func() { _ = listener.Close() })
	address := net.JoinHostPort(d.Config.Host, strconv.Itoa(d.Config.Port))
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", address)
			r.must(err)
			go relay(near, far)
			go relay(far, near)
		}
	}()
	moved := *d.Database
	moved.Config.Port = listener.Addr().(*net.TCPAddr).Port
	moved.URL = strings.Replace(d.URL, address, listener.Addr().String(), 1)
	return database{&moved, d.name}
}

// relay keeps reading while earlier bytes wait, as a long wire does.
func relay(from, to net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 1024)
	go func() {
		defer to.Close()
		for p := range packets {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // the other direction notices a closed end
		}
	}()
	defer close(packets)
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		packets <- packet{append([]byte{}, buffer[:n]...), time.Now().Add(addedLatency / 2)}
	}
}
