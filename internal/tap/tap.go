// Package tap relays TCP connections, and shows what they carry to a test or a fault run.
package tap

import (
	"context"
	"net"
)

// Func sees each piece of a connection's data, which it may hold or overwrite, and then
// passes it or ends the connection. The end of a stream comes as a piece with no data.
// The two directions call it concurrently.
type Func func(data []byte, reply bool) (pass bool)

// Listen handles each caller on a goroutine of its own, and then hangs up on it. It
// stops when the listener is closed.
func Listen(ctx context.Context, addr string, handle func(caller net.Conn)) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer caller.Close()
				handle(caller)
			}()
		}
	}()
	return listener, nil
}

// Carry joins a caller to a target until either hangs up. It fails only if the target
// cannot be reached.
func Carry(ctx context.Context, caller net.Conn, target string, tap Func) error {
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return err
	}
	go pump(caller, server, true, tap)
	pump(server, caller, false, tap)
	return nil
}

func pump(to, from net.Conn, reply bool, tap Func) {
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if !tap(buffer[:n], reply) || err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
