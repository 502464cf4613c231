package doctor

import (
	"fmt"
	"strings"

	"github.com/tokengate/tokengate/controlplane/store"
)

var (
	redisUnconfirmed = kind{"redis_replicas_missing", Error, "Bring the replicas back, or lower --redis-acks."}
	redisAcksUnset   = kind{"redis_acks_off", Warning, "Set --redis-acks 1."}
	redisAcksLow     = kind{code: "redis_acks_low", severity: Warning}
	redisNoSpare     = kind{"redis_no_spare_replica", Warning, "Give each primary one more replica than --redis-acks: two, as a rule."}
)

// examineReplicas follows "Confirmed calls" in docs/redis.md.
func examineReplicas(c *Check, node store.NodeInfo, options *store.Options) {
	online, single := onlineReplicas(node), options.Mode == "" || options.Mode == store.Single
	acks := 1
	if options.Acks != nil {
		acks = *options.Acks
	} else if single {
		acks = min(online, 1)
	}

	switch {
	case online < acks:
		c.add(redisUnconfirmed, "%s has %d of the %d replicas that must confirm each call, so every call fails.", node.Addr, online, acks)
	case acks == 0 && (online > 0 || !single):
		c.add(redisAcksUnset, "With --redis-acks 0, a failover of %s can undo revocations, and a deposed primary is believed.", node.Addr)
	case 2*acks < online:
		c.add(redisAcksLow.withFix(fmt.Sprintf("Set --redis-acks %d.", (online+1)/2)),
			"%s has %d replicas and only %d must confirm a call, so two primaries could each find enough.", node.Addr, online, acks)
	case single && online > 0 && options.Acks == nil:
		c.add(redisAcksUnset, "%s has replicas, and --redis-acks is not set. After a failover the deposed primary has none, and is believed.", node.Addr)
	}
	if acks > 0 && online == acks && (options.Acks != nil || !single) {
		c.add(redisNoSpare, "%s needs all its replicas to confirm each call, so a failover or the loss of one is an outage.", node.Addr)
	}
}

func onlineReplicas(node store.NodeInfo) (online int) {
	for i := range node.Int("connected_slaves") {
		if strings.Contains(node.Items[fmt.Sprint("slave", i)], "state=online") {
			online++
		}
	}
	return online
}
