package metrics

import (
	"context"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tokengate/tokengate/controlplane/store"
)

// Deployment is the store or the cache.
type Deployment interface {
	Primaries(context.Context) ([]store.Primary, error)
}

// Redis collects what each primary of a deployment says of itself, under a name for the deployment.
func Redis(name string, d Deployment) prometheus.Collector {
	return &polled{poll: func(ctx context.Context, f *figures) {
		up := func(addr string, value float64) prometheus.Labels {
			labels := prometheus.Labels{"redis": name, "address": addr}
			f.add(gauge, "tokengate_redis_up", "1 if the primary answers this replica.", labels, value)
			return labels
		}
		primaries, err := d.Primaries(ctx)
		if err != nil {
			up("unknown", 0)
		}
		var asking sync.WaitGroup
		for _, p := range primaries {
			asking.Go(func() {
				if info, err := p.Info(ctx); err != nil {
					up(p.Addr, 0)
				} else {
					addInfo(f, up(p.Addr, 1), info, p.Database)
				}
			})
		}
		asking.Wait()
	}}
}

func addInfo(f *figures, labels prometheus.Labels, info store.NodeInfo, database int) {
	if len(info.Items) == 0 {
		return // Redis refuses INFO, and zeros would pass for health
	}
	keys := info.Items["db"+strconv.Itoa(database)]
	f.add(gauge, "tokengate_redis_memory_used_bytes", "Memory that the primary uses.", labels, float64(info.Int("used_memory")))
	f.add(gauge, "tokengate_redis_memory_limit_bytes", "The primary's maxmemory; 0 for no limit.", labels, float64(info.Int("maxmemory")))
	f.add(gauge, "tokengate_redis_keys", "Keys in the database, of any namespace.", labels, member(keys, "keys"))
	f.add(gauge, "tokengate_redis_expiring_keys", "Keys in the database that have a TTL.", labels, member(keys, "expires"))
	f.add(gauge, "tokengate_redis_average_ttl_seconds", "Redis's estimate of the mean TTL of those keys.", labels, member(keys, "avg_ttl")/1000)
	f.add(counter, "tokengate_redis_evicted_keys_total", "Keys that the primary has evicted.", labels, float64(info.Int("evicted_keys")))
	f.add(counter, "tokengate_redis_oom_errors_total", "Commands and scripts refused for lack of memory.", labels, member(info.Items["errorstat_OOM"], "count"))
}

// member reads an item such as "keys=3,expires=1". Redis leaves out one that would be all zeros.
func member(item, name string) float64 {
	_, rest, _ := strings.Cut(","+item, ","+name+"=")
	text, _, _ := strings.Cut(rest, ",")
	value, _ := strconv.ParseFloat(text, 64)
	return value
}
