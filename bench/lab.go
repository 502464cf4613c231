package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/tokengate/tokengate/internal/stack"
)

// A lab owns the programs that one scenario starts.
type lab struct {
	settings
	path     string // what every request asks its gateway for; "" means /
	upstream string // nginx's address, once it runs
	cleanUps []func()
}

func (l *lab) onClose(cleanUp func()) { l.cleanUps = append(l.cleanUps, cleanUp) }

func (l *lab) close() {
	for _, cleanUp := range slices.Backward(l.cleanUps) {
		cleanUp()
	}
}

func (l *lab) tempDir() (string, error) {
	dir, err := os.MkdirTemp("", "tokengate-bench-")
	if err == nil {
		l.onClose(func() { _ = os.RemoveAll(dir) })
	}
	return dir, err
}

// startRivals starts the backends of the two set-ups that can revoke a token.
func (l *lab) startRivals(ctx context.Context) (peer *setup, ours *tokengate, err error) {
	if peer, err = l.startPeer(ctx); err != nil {
		return nil, nil, err
	}
	ours, err = l.startTokengate(ctx)
	return peer, ours, err
}

// One process, since workers would outlive a master that was killed. It keeps our
// user whatever this says, but the default user and paths may not exist.
const nginxConfig = `
daemon off;
master_process off;
user root;
pid nginx.pid;
events { worker_connections 4096; }
http {
	access_log off;
	keepalive_requests 1000000000;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; scgi_temp_path .; uwsgi_temp_path .;
	server {
		listen %s;
		return 200 "ok";
	}
}`

// upstreamAddr starts nginx on first use. All of a lab's gateways share it.
func (l *lab) upstreamAddr(ctx context.Context) (string, error) {
	if l.upstream != "" {
		return l.upstream, nil
	}
	addr, err := stack.FreeAddr()
	if err != nil {
		return "", err
	}
	nginx, err := stack.Start(ctx, stack.Command{
		Program: "nginx",
		Args:    []string{"-p", ".", "-c", "nginx.conf", "-e", "stderr"},
		Files:   map[string][]byte{"nginx.conf": fmt.Appendf(nil, nginxConfig, addr)},
		Ready:   stack.AnswersOK("http://" + addr),
	})
	if err != nil {
		return "", err
	}
	l.onClose(nginx.Stop)
	l.upstream = addr
	return addr, nil
}
