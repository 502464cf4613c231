package stack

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

// Certificates are a throwaway authority and one certificate from it, which
// every server and client may present.
type Certificates struct {
	CAFile, CertFile, KeyFile string

	authority, leaf tls.Certificate
}

// NewCertificates writes them into a folder. They are for 127.0.0.1 and any given DNS names.
func NewCertificates(dir string, names ...string) (c *Certificates, err error) {
	c = &Certificates{
		CAFile:   filepath.Join(dir, "ca.pem"),
		CertFile: filepath.Join(dir, "cert.pem"),
		KeyFile:  filepath.Join(dir, "key.pem"),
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
		DNSNames:    names,
		IPAddresses: []net.IP{net.ParseIP("127.0.0.1")},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, &c.authority)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(c.leaf.PrivateKey)
	return c, errors.Join(err,
		writePEM(c.CAFile, "CERTIFICATE", c.authority.Leaf.Raw),
		writePEM(c.CertFile, "CERTIFICATE", c.leaf.Leaf.Raw),
		writePEM(c.KeyFile, "PRIVATE KEY", key))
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

// ClientConfig returns nil if there are no certificates.
func (c *Certificates) ClientConfig() *tls.Config {
	if c == nil {
		return nil
	}
	roots := x509.NewCertPool()
	roots.AddCert(c.authority.Leaf)
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{c.leaf}, MinVersion: tls.VersionTLS12}
}
