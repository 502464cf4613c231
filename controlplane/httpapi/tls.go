package httpapi

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// rereadEvery spares a flood of handshakes the reading of files.
const rereadEvery = time.Second

// NewTLS returns a configuration that follows a certificate's files as they are renewed.
func NewTLS(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	var current atomic.Pointer[tls.Certificate]
	read := func() error {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return fmt.Errorf("load the certificate %s: %w", certFile, err)
		}
		current.Store(&pair)
		return nil
	}
	rereading := rate.Sometimes{Interval: rereadEvery}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		rereading.Do(func() {
			if err := read(); err != nil { // as between the writes of the two files
				log.Warn("the last good certificate stays in use", "error", err)
			}
		})
		return current.Load(), nil
	}}, read()
}
