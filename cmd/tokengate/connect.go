package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/secretfile"
	"github.com/tokengate/tokengate/controlplane/settings"
	"github.com/tokengate/tokengate/internal/dev"
)

var errNoKey = withCode(exitKey, errors.New(`no admin key: set TOKENGATE_ADMIN_KEY or TOKENGATE_ADMIN_KEY_FILE, or start "tokengate dev"`))

// adminFlags are the flags of every command that calls the admin API.
type adminFlags struct {
	url, caFile string
	json, yes   bool
}

func (f *adminFlags) add(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringVar(&f.url, "url", "", "the admin API (TOKENGATE_URL); by default a running dev's, or http://"+settings.DefaultAdminListen)
	flags.StringVar(&f.caFile, "ca-file", "", "authorities to trust beside the system's, in PEM (TOKENGATE_CA_FILE)")
	flags.BoolVar(&f.json, "json", false, "print the whole answer as JSON")
}

// run makes a command's RunE.
func (f *adminFlags) run(action func(context.Context, *admin.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		client, err := f.connect()
		if err != nil {
			return err
		}
		return suggestCA(action(cmd.Context(), client, args))
	}
}

func suggestCA(err error) error {
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return fmt.Errorf("%w\ngive its authority with --ca-file", err)
	}
	return err
}

func (f *adminFlags) address() string { return cmp.Or(f.url, os.Getenv("TOKENGATE_URL")) }

// connect turns to a running dev only when told nothing else, so that a command
// meant for production never lands there, and dev's key never leaves.
func (f *adminFlags) connect() (*admin.Client, error) {
	key, err := settings.AdminKey(os.LookupEnv)
	if err != nil {
		return nil, withCode(exitKey, err)
	}
	if key != "" {
		return f.connectTo(cmp.Or(f.address(), "http://"+settings.DefaultAdminListen), key)
	}
	if contact, found := dev.Find(); found && cmp.Or(strings.TrimRight(f.address(), "/"), contact.URL) == contact.URL {
		return f.connectTo(contact.URL, contact.AdminKey)
	}
	return nil, errNoKey
}

func (f *adminFlags) connectTo(address, key string) (*admin.Client, error) {
	if err := vetURL("--url or TOKENGATE_URL", address); err != nil {
		return nil, err
	}
	secure, err := f.trust()
	return admin.NewTLSClient(address, key, secure), err
}

func vetURL(name, text string) error {
	if u, err := url.Parse(text); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil {
		return withCode(exitUsage, fmt.Errorf("%s must start with http:// or https:// and a host, with no user or password", name))
	}
	return nil
}

// trust adds to the system's authorities, since doctor calls a public gateway and a private admin port.
func (f *adminFlags) trust() (*tls.Config, error) {
	path := cmp.Or(f.caFile, os.Getenv("TOKENGATE_CA_FILE"))
	if path == "" {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if text, err := secretfile.Read(path); err != nil {
		return nil, fmt.Errorf("read the authorities in %s: %w", path, err)
	} else if !roots.AppendCertsFromPEM([]byte(text)) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", path)
	}
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, nil
}
