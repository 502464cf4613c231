// Package kube runs a real Kubernetes API server on loopback, for tests. It
// validates, admits and stores objects. It has no nodes or controllers, so no pod ever runs.
package kube

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/tokengate/tokengate/internal/stack"
)

const patience = 3 * time.Minute // an idle machine needs a few seconds

// Server is a running API server and its etcd.
type Server struct {
	dir, addr, token string
	processes        []*stack.Process
}

// Start starts etcd and kube-apiserver, and waits until objects can be created.
func Start(ctx context.Context) (*Server, error) {
	dir, err := os.MkdirTemp("", "tokengate-kube-")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, token: rand.Text()}
	etcdURL, err := s.startEtcd(ctx)
	if err == nil {
		err = s.startAPIServer(ctx, etcdURL)
	}
	if err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// Stop ends both programs and removes what they stored.
func (s *Server) Stop() {
	for _, process := range s.processes {
		process.Kill()
	}
	_ = os.RemoveAll(s.dir)
}

// Kubectl runs kubectl as the cluster's admin, and returns its standard output.
// If kubectl fails, its standard error is in both the output and the error.
func (s *Server) Kubectl(ctx context.Context, stdin []byte, args ...string) (output string, err error) {
	kubectl, err := stack.Find("kubectl")
	if err != nil {
		return "", err
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, kubectl, args...)
	// Neither the developer's clusters nor their preferences are in reach.
	cmd.Env = append(cmd.Environ(), "KUBECONFIG="+s.path("kubeconfig"), "KUBECACHEDIR="+s.path("cache"), "KUBERC=off")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String() + stderr.String(), fmt.Errorf("kubectl %q: %w: %s", args, err, &stderr)
	}
	return stdout.String(), nil
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Server) run(ctx context.Context, command *stack.Command) error {
	command.Patience = patience
	process, err := stack.Start(ctx, *command)
	if err == nil {
		s.processes = append(s.processes, process)
	}
	return err
}

func (s *Server) startEtcd(ctx context.Context) (url string, err error) {
	client, clientErr := stack.FreeAddr()
	peer, peerErr := stack.FreeAddr()
	if err := errors.Join(clientErr, peerErr); err != nil {
		return "", err
	}
	url, peerURL := "http://"+client, "http://"+peer
	return url, s.run(ctx, &stack.Command{
		Program: "etcd",
		Args: []string{
			"--data-dir=" + s.path("etcd"), "--unsafe-no-fsync",
			"--listen-client-urls=" + url, "--advertise-client-urls=" + url,
			"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL, "--initial-cluster=default=" + peerURL,
		},
		Listens: []string{client, peer},
		Ready:   stack.AnswersOK(url + "/health"),
	})
}

func (s *Server) startAPIServer(ctx context.Context, etcdURL string) (err error) {
	if s.addr, err = stack.FreeAddr(); err != nil {
		return err
	}
	if err := s.writeCredentials(); err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(s.addr)
	return s.run(ctx, &stack.Command{
		Program: "kube-apiserver",
		Args: []string{
			"--etcd-servers=" + etcdURL,
			"--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port,
			"--endpoint-reconciler-type=none", // it refuses to advertise loopback
			"--service-cluster-ip-range=10.96.0.0/16",
			"--cert-dir=" + s.dir, "--token-auth-file=" + s.path("tokens.csv"),
			"--service-account-issuer=https://" + s.addr,
			"--service-account-key-file=" + s.path("accounts.key"),
			"--service-account-signing-key-file=" + s.path("accounts.key"),
		},
		Listens: []string{s.addr},
		Ready:   s.ready,
	})
}
