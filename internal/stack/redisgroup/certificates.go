package redisgroup

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// certificates are a throwaway authority and one certificate from it, which
// every node and client presents.
type certificates struct {
	caFile, certFile, keyFile string

	authority, leaf tls.Certificate
}

func newCertificates(dir string) (c *certificates, err error) {
	c = &certificates{
		caFile:   filepath.Join(dir, "ca.pem"),
		certFile: filepath.Join(dir, "cert.pem"),
		keyFile:  filepath.Join(dir, "key.pem"),
	}
	c.authority, err = issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "tokengate test authority"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	c.leaf, err = issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "tokengate test"},
		IPAddresses: []net.IP{net.ParseIP(host)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, &c.authority)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(c.leaf.PrivateKey)
	return c, errors.Join(err,
		writePEM(c.caFile, "CERTIFICATE", c.authority.Leaf.Raw),
		writePEM(c.certFile, "CERTIFICATE", c.leaf.Leaf.Raw),
		writePEM(c.keyFile, "PRIVATE KEY", key))
}

// issue makes a key and its certificate, which with no issuer is self-signed.
func issue(template *x509.Certificate, issuer *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

func writePEM(file, kind string, der []byte) error {
	return os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
}

// clientConfig returns nil if there are no certificates.
func (c *certificates) clientConfig() *tls.Config {
	if c == nil {
		return nil
	}
	roots := x509.NewCertPool()
	roots.AddCert(c.authority.Leaf)
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{c.leaf}, MinVersion: tls.VersionTLS12}
}
