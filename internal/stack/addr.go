package stack

import (
	"context"
	"errors"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
)

// Ports come from below 32768, where neither Linux nor macOS picks the source
// port of a connection. A process claims a block of them by listening on its
// first port for as long as it lives, so parallel test binaries never share one.
const (
	firstPort = 20480
	blockSize = 64
	blocks    = (32768 - firstPort) / blockSize
)

var ports struct {
	sync.Mutex
	claims    []net.Listener // kept reachable, or the collector would close them
	next, end int            // what is left of the newest block
}

// FreeAddr returns a loopback address that nothing listens on, and that it has
// not given to this process before, or to any other that is still running.
func FreeAddr() (string, error) {
	ports.Lock()
	defer ports.Unlock()
	for {
		if ports.next == ports.end {
			if err := claimBlock(); err != nil {
				return "", err
			}
		}
		addr := loopback(ports.next)
		ports.next++
		if CheckFree(addr) == nil {
			return addr, nil
		}
	}
}

func claimBlock() error {
	// Starting from the process id keeps a new process off the ports of the last.
	for i := range blocks {
		port := firstPort + (os.Getpid()+i)%blocks*blockSize
		if claim, err := listen(loopback(port)); err == nil {
			ports.claims = append(ports.claims, claim)
			ports.next, ports.end = port+1, port+blockSize
			return nil
		}
	}
	return errors.New("no free port on 127.0.0.1")
}

// fillAddrs replaces each empty address with a free one.
func fillAddrs(addrs ...*string) error {
	for _, addr := range addrs {
		if *addr != "" {
			continue
		}
		free, err := FreeAddr()
		if err != nil {
			return err
		}
		*addr = free
	}
	return nil
}

// CheckFree fails if addr cannot be listened on.
func CheckFree(addr string) error {
	probe, err := listen(addr)
	if err != nil {
		return err
	}
	// A child forked just now holds a copy of the socket until it execs. Closing
	// would leave that copy listening; on Linux, shutting down does not.
	if raw, err := probe.(*net.TCPListener).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RD) })
	}
	return probe.Close()
}

func listen(addr string) (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", addr)
}

func loopback(port int) string {
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
}
