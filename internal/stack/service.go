package stack

import (
	"context"
	"crypto/rand"
	"slices"
)

// Keys are the control service's secrets.
type Keys struct {
	Secret, Admin, Filter string
}

// NewKeys returns random keys.
func NewKeys() Keys {
	// One Text has 26 characters, and the service asks for 32.
	key := func() string { return rand.Text() + rand.Text() }
	return Keys{Secret: key(), Admin: key(), Filter: key()}
}

// ServiceOptions configures StartService. An empty address means a free one.
type ServiceOptions struct {
	Binary   string // the tokengate program
	RedisURL string
	Keys     Keys

	Listen, AdminListen, FilterListen string

	TLS *Certificates // for all three listeners; nil for none

	Args []string // further flags
	Env  []string // further variables, as NAME=value
}

// Service is a running replica of the control service.
type Service struct {
	*Process
	FilterAddr string

	// Options has the addresses filled in, so it restarts the replica in place.
	Options ServiceOptions
}

// StartService runs `tokengate serve` and waits until it reports ready.
func StartService(ctx context.Context, opts ServiceOptions) (*Service, error) {
	err := fillAddrs(&opts.Listen, &opts.AdminListen, &opts.FilterListen)
	if err != nil {
		return nil, err
	}
	s := &Service{FilterAddr: opts.FilterListen, Options: opts}
	ready := AnswersOK(s.AdminURL() + "/readyz")
	if opts.TLS != nil {
		ready = answersOK(newProbeClient(opts.TLS.ClientConfig()), s.AdminURL()+"/readyz")
		opts.Args = slices.Clone(opts.Args)
		for _, flag := range []string{"--tls", "--admin-tls", "--filter-tls"} {
			opts.Args = append(opts.Args, flag+"-cert-file", opts.TLS.CertFile, flag+"-key-file", opts.TLS.KeyFile)
		}
	}
	s.Process, err = Start(ctx, Command{
		Program: opts.Binary,
		Args: append([]string{
			"serve",
			"--redis", opts.RedisURL,
			"--listen", opts.Listen,
			"--admin-listen", opts.AdminListen,
			"--filter-listen", opts.FilterListen,
		}, opts.Args...),
		Env: append([]string{
			"TOKENGATE_SECRET=" + opts.Keys.Secret,
			"TOKENGATE_ADMIN_KEY=" + opts.Keys.Admin,
			"TOKENGATE_FILTER_KEY=" + opts.Keys.Filter,
		}, opts.Env...),
		Listens: []string{opts.Listen, opts.AdminListen, opts.FilterListen},
		Ready:   ready,
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// AdminURL returns the URL of the admin API.
func (s *Service) AdminURL() string {
	if s.Options.TLS != nil {
		return "https://" + s.Options.AdminListen
	}
	return "http://" + s.Options.AdminListen
}
