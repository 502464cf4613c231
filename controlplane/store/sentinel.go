package store

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

func (t *topology) askSentinel(ctx context.Context, sentinel *redis.Client) (*layout, error) {
	// The state comes first, so that the address is at least as new as the epoch.
	state := redis.NewMapStringStringCmd(ctx, "sentinel", "master", t.primaryName)
	current := redis.NewStringSliceCmd(ctx, "sentinel", "get-master-addr-by-name", t.primaryName)
	peers := redis.NewMapStringStringSliceCmd(ctx, "sentinel", "sentinels", t.primaryName)
	if _, err := sentinel.Pipelined(ctx, func(pipe redis.Pipeliner) error { return pipe.BatchProcess(ctx, state, current, peers) }); err != nil {
		return nil, err
	}
	if len(current.Val()) != 2 {
		return nil, errors.New("it gave no address")
	}

	// The address changes as soon as a promotion is seen, and the state once all replicas have followed.
	primary := net.JoinHostPort(current.Val()[0], current.Val()[1])
	l := soleOwner(primary)
	l.epoch, _ = strconv.ParseInt(state.Val()["config-epoch"], 10, 64)
	l.failingOver = strings.Contains(state.Val()["flags"], "failover_in_progress") && addressOf(state.Val()) == primary
	var others []string
	l.guides = []string{sentinel.Options().Addr} // its list of the others leaves it out
	for _, peer := range peers.Val() {
		others = append(others, peer["runid"])
		if !strings.Contains(peer["flags"], "s_down") {
			l.guides = append(l.guides, addressOf(peer))
		}
	}
	// One Sentinel may be asked under two names. It is the one that its list leaves out.
	slices.Sort(others)
	l.sentinels, l.author = len(others)+1, strings.Join(others, " ")
	return l, nil
}

func addressOf(instance map[string]string) string {
	return net.JoinHostPort(instance["ip"], instance["port"])
}
