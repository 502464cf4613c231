package fault

import (
	"time"

	"github.com/tokengate/tokengate/chaos/relay"
)

var (
	cut = relay.Cut
	// delay makes some round trips shorter than a lease and some longer.
	delay = relay.Delay(300 * time.Millisecond)
	lossy = relay.Lose(0.15)
)

func onLinks(harm func(*Scene, relay.Effect) error, effect relay.Effect) func(*Scene) error {
	return func(s *Scene) error {
		if err := harm(s, effect); err != nil {
			return err
		}
		s.hold()
		s.HealLinks()
		return s.ended("healed")
	}
}

func proxyToService(s *Scene, effect relay.Effect) error {
	for _, proxy := range oneOrAll(s, s.Proxies) {
		links := proxy.Links
		if s.Random.IntN(3) == 0 {
			links = []*relay.Relay{oneOf(s, links)}
		}
		s.notef("between %s and %d of the service's replicas", proxy.Name, len(links))
		for _, link := range links {
			link.Harm(relay.Everyone, effect)
		}
	}
	return nil
}

func serviceToRedis(s *Scene, effect relay.Effect) error {
	victim := oneOf(s, s.Services)
	name, callers := victim.Name, victim.Calls
	if s.Random.IntN(3) == 0 {
		name, callers = "the service", func(greeting []byte) bool { return !s.Redis.Peers(greeting) }
	}
	s.notef("between %s and all of Redis", name)
	for _, link := range s.Redis.Links {
		link.Harm(callers, effect)
	}
	return nil
}

// redisToRedis may last long enough to set off a failover.
func redisToRedis(s *Scene, effect relay.Effect) error {
	primary, err := somePrimary(s)
	if err != nil {
		return err
	}
	s.notef("between %s and its replicas, and any Sentinels", primary.Name)
	s.Redis.Links[primary].Harm(s.Redis.Peers, effect)
	return nil
}
