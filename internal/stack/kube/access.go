package kube

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"
)

// The API server signs this certificate itself as it starts.
const certificate = "apiserver.crt"

const kubeconfig = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %s}}]
users: [{name: admin, user: {token: %q}}]
`

func (s *Server) writeCredentials() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.MarshalECPrivateKey(key)
	return errors.Join(err,
		os.WriteFile(s.path("accounts.key"), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), 0o600),
		os.WriteFile(s.path("tokens.csv"), []byte(s.token+",admin,1,system:masters\n"), 0o600),
		os.WriteFile(s.path("kubeconfig"), fmt.Appendf(nil, kubeconfig, s.addr, certificate, s.token), 0o600))
}

// ready does without kubectl, which on a busy machine is slower than a probe may be.
func (s *Server) ready(ctx context.Context) error {
	time.Sleep(200 * time.Millisecond) // each probe costs the starting server a handshake
	authority, err := os.ReadFile(s.path(certificate))
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}

	// The default namespace is made in the background, and may come after /readyz.
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default"} {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+s.addr+path, http.NoBody)
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+s.token)
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("GET %s: %s", path, response.Status)
		}
	}
	return nil
}
