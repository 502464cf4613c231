package redisgroup

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

func (g *Group) primaryBySentinel(ctx context.Context, sentinel *Node) (claim, error) {
	master, err := sentinel.master(ctx)
	if err != nil {
		return claim{}, err
	}
	// During a failover this names the promoted replica before SENTINEL MASTER does.
	addr, err := sentinel.Client.Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", MasterName).StringSlice()
	if err != nil {
		return claim{}, err
	}
	epoch, err := strconv.Atoi(master["config-epoch"])
	return claim{g.announcing(addr[1]), epoch}, err
}

func (n *Node) master(ctx context.Context) (map[string]string, error) {
	cmd := redis.NewMapStringStringCmd(ctx, "SENTINEL", "MASTER", MasterName)
	_ = n.Client.Process(ctx, cmd) // the command holds the error
	return cmd.Result()
}

func (g *Group) sentinelsAgree(ctx context.Context) error {
	for _, sentinel := range g.Sentinels {
		if err := g.sentinelAgrees(ctx, sentinel); err != nil {
			return fmt.Errorf("%s: %w", sentinel.Name, err)
		}
	}
	return nil
}

func (g *Group) sentinelAgrees(ctx context.Context, sentinel *Node) error {
	master, err := sentinel.master(ctx)
	if err != nil {
		return err
	}
	if master["flags"] != "master" {
		return fmt.Errorf("its primary is %s", master["flags"])
	}
	if actual, err := g.primaryByRole(ctx, g.announcing(master["port"])); actual.primary == nil {
		return errors.Join(errors.New("its primary does not act as one"), err)
	}
	if err := sentinel.sees(ctx, "SENTINELS", sentinels-1, func(peer map[string]string) bool {
		return peer["flags"] == "sentinel"
	}); err != nil {
		return err
	}
	return sentinel.sees(ctx, "REPLICAS", g.options.Replicas, func(replica map[string]string) bool {
		return replica["flags"] == "slave" && replica["master-link-status"] == "ok" && replica["master-port"] == master["port"]
	})
}

// sees fails unless a Sentinel's list has that many sound members.
func (n *Node) sees(ctx context.Context, list string, want int, sound func(map[string]string) bool) error {
	cmd := redis.NewMapStringStringSliceCmd(ctx, "SENTINEL", list, MasterName)
	if err := n.Client.Process(ctx, cmd); err != nil {
		return err
	}
	count := 0
	for _, member := range cmd.Val() {
		if sound(member) {
			count++
		}
	}
	if count != want {
		return fmt.Errorf("SENTINEL %s shows %d of %d in order", list, count, want)
	}
	return nil
}
