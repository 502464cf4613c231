package store

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Mode is how a Redis is deployed. The zero value stands for Single.
type Mode string

// The modes.
const (
	Single   Mode = "single"
	Sentinel Mode = "sentinel"
	Cluster  Mode = "cluster"
)

// Options says where the data lives. docs/redis.md explains the URL.
type Options struct {
	URL  string
	Mode Mode
	// Acks is how many Redis replicas must confirm each call. Nil means one, or none
	// while a Single Redis has none.
	Acks *int

	Password, SentinelPassword string
	CAFile, CertFile, KeyFile  string

	Namespace Namespace
}

// Check reports any mistake that shows without connecting. It never quotes the URL.
func (o *Options) Check() error {
	_, err := o.deployment()
	return err
}

// deployment is what Options mean.
type deployment struct {
	mode        Mode
	seeds       []string
	primaryName string // at the Sentinels
	// The settings of connections, but for the address: to nodes that hold data, and to
	// those that say where they are.
	data, guide redis.Options
}

func (o *Options) deployment() (*deployment, error) {
	address, err := url.Parse(o.URL)
	if err != nil {
		return nil, errors.New("the URL cannot be read")
	}
	query := address.Query()
	others, name, sentinelUser := query["addr"], query.Get("master_name"), query.Get("sentinel_username")
	for _, ours := range []string{"addr", "master_name", "sentinel_username"} {
		query.Del(ours)
	}
	address.RawQuery = query.Encode()
	settings, err := redis.ParseURL(address.String())
	if err != nil {
		return nil, err
	}

	switch {
	case o.Mode == Sentinel && name == "":
		return nil, errors.New("sentinel mode needs the primary's name in the URL, as ?master_name=NAME")
	case o.Mode != Sentinel && name+sentinelUser+o.SentinelPassword != "":
		return nil, errors.New("master_name, sentinel_username and the Sentinels' password are for sentinel mode")
	case o.Mode != Sentinel && o.Mode != Cluster && len(others) > 0:
		return nil, errors.New("addr is for sentinel or cluster mode")
	case o.Mode == Cluster && settings.DB != 0:
		return nil, errors.New("a Cluster has no database but 0: keep installations apart with --namespace")
	}
	for _, other := range others {
		if _, _, err := net.SplitHostPort(other); err != nil {
			return nil, errors.New("each addr must be host:port")
		}
	}
	if err := o.secure(settings.TLSConfig); err != nil {
		return nil, err
	}

	settings.Password = o.Password
	settings.Protocol = 2
	settings.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	settings.DisableIdentity = true // Redis 7.0 lacks CLIENT SETINFO, so no one ACL could allow it
	settings.MaxRetries = -1        // a second try may belong on another node
	// A filter waits one second for its answer, and should hear "store down" within it.
	settings.ContextTimeoutEnabled = true
	settings.DialerRetries, settings.DialerRetryTimeout = 1, time.Millisecond
	settings.DialTimeout = time.Second // a dial into the void delays the one that would succeed

	d := &deployment{mode: cmp.Or(o.Mode, Single), seeds: append([]string{settings.Addr}, others...), primaryName: name, data: *settings, guide: *settings}
	if o.Mode == Sentinel {
		d.guide.Username, d.guide.Password, d.guide.DB = sentinelUser, o.SentinelPassword, 0
	}
	return d, nil
}
