package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

var errNotPrimary = errors.New("it is a replica, not a primary")

// node is a pool of connections to one primary.
type node struct {
	*redis.Client
	addr string

	// history is its replication id, which changes when it restarts or is promoted.
	history atomic.Value
	// Of its replicas, how many are attached, and how many have been keeping up.
	attached, prompt atomic.Int64
	unconfirmed      atomic.Bool   // too few of them have answered, at some time
	spare            atomic.Uint64 // which of its spare tags takes the fence
	lastLoss         atomic.Pointer[loss]
}

// loss is a fall in the number of replicas that keep up.
type loss struct {
	from int64
	at   time.Time
}

// promotableFor outlasts the 10 s between a Sentinel's looks at a replica. Until it has
// seen that one has fallen behind, it may pick that one.
const promotableFor = 15 * time.Second

// expect sets how many replicas are waited for.
func (n *node) expect(prompt int64) {
	if before := n.prompt.Swap(prompt); before > prompt {
		n.lastLoss.Store(&loss{max(before, n.lately()), time.Now()})
	}
}

// lately returns how many replicas kept up before a recent loss, or 0.
func (n *node) lately() int64 {
	if last := n.lastLoss.Load(); last != nil && time.Since(last.at) < promotableFor {
		return last.from
	}
	return 0
}

func (t *topology) newNode(addr string) *node {
	n, settings := &node{addr: addr}, t.data
	// A restart breaks every connection, so none is used before the restart is known of.
	settings.OnConnect = func(ctx context.Context, conn *redis.Conn) error {
		_, err := t.inspect(n, conn.InfoMap(ctx, "replication"))
		return err
	}
	n.Client = newClient(settings, addr)
	return n
}

// inspect takes in a node's INFO, and returns how many of its replicas are keeping up.
func (t *topology) inspect(n *node, info *redis.InfoCmd) (prompt int64, err error) {
	if isForbidden(info.Err()) {
		return 0, nil // vet has warned of it
	} else if info.Err() != nil {
		return 0, info.Err()
	}
	item := func(name string) string { return info.Item("Replication", name) }
	if item("role") == "slave" {
		return 0, errNotPrimary
	}

	var attached int64
	for i := 0; item(fmt.Sprint("slave", i)) != ""; i++ {
		replica := item(fmt.Sprint("slave", i)) + ","
		loading := strings.Contains(replica, "offset=0,") && item("master_repl_offset") != "0"
		if strings.Contains(replica, "state=online,") && !loading {
			attached++
			if strings.Contains(replica, "lag=0,") || strings.Contains(replica, "lag=1,") { // it reports once a second
				prompt++
			}
		}
	}
	n.attached.Store(attached)
	// The era moves first, or a second connection could find the id known and the era old.
	if history := item("master_replid"); n.history.Load() != history {
		t.era.Add(1)
		n.history.Store(history)
	}
	return prompt, nil
}

// isForbidden reports whether a command was denied by an ACL, or has been renamed.
func isForbidden(err error) bool {
	return redis.IsPermissionError(err) || redis.HasErrorPrefix(err, "unknown command")
}
