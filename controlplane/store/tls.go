package store

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// secure adds the certificates to a configuration, which is nil if the URL asks for no TLS.
func (o *Options) secure(config *tls.Config) error {
	switch {
	case config == nil && o.CAFile+o.CertFile+o.KeyFile != "":
		return errors.New("certificates need a rediss:// URL")
	case (o.CertFile == "") != (o.KeyFile == ""):
		return errors.New("a client certificate needs both its file and its key's")
	}
	if o.CAFile != "" {
		authorities, err := os.ReadFile(o.CAFile)
		if err != nil {
			return err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return fmt.Errorf("%s holds no PEM certificate", o.CAFile)
		}
	}
	if o.CertFile == "" {
		return nil
	}
	// Read for each connection, so that a renewed one needs no restart.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
		return &pair, err
	}
	_, err := config.GetClientCertificate(nil)
	return err
}

// explain adds the likely cause to a reset. In TLS 1.3 a server refuses a client after the
// handshake, and the reset can overtake its reason.
func (o *Options) explain(err error) error {
	if strings.HasPrefix(o.URL, "rediss:") && o.CertFile == "" && (errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)) {
		return fmt.Errorf("%w (it may require a client certificate)", err)
	}
	return err
}
