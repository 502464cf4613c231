package store

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

const (
	clusterSlots = 16384
	// spareTries gives up on a primary that holds only a handful of slots.
	spareTries = 4096
	// sparesEach outnumbers the slots that are moved at one time.
	sparesEach = 3
)

// clusterItem returns a value from CLUSTER INFO, or "".
func clusterItem(info *redis.StringCmd, name string) string {
	for line := range strings.Lines(info.Val()) {
		if value, found := strings.CutPrefix(line, name+":"); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func askClusterNode(ctx context.Context, guide *redis.Client) (*layout, error) {
	pipe := guide.Pipeline()
	info, ranges := pipe.ClusterInfo(ctx), pipe.ClusterSlots(ctx)
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	l := &layout{owners: map[string]string{}, spares: map[string][]string{}}
	l.epoch, _ = strconv.ParseInt(clusterItem(info, "cluster_current_epoch"), 10, 64)
	for _, r := range ranges.Val() {
		for i := range r.Nodes {
			r.Nodes[i].Addr = reachedFrom(guide.Options().Addr, r.Nodes[i].Addr)
			l.guides = append(l.guides, r.Nodes[i].Addr)
		}
	}

	ownerOf := func(tag string) string {
		slot := slotOf(tag)
		if i := slices.IndexFunc(ranges.Val(), func(r redis.ClusterSlot) bool { return r.Start <= slot && slot <= r.End }); i >= 0 && len(ranges.Val()[i].Nodes) > 0 {
			return ranges.Val()[i].Nodes[0].Addr
		}
		return ""
	}
	for _, tag := range allTags {
		if l.owners[tag] = ownerOf(tag); l.owners[tag] == "" {
			return nil, fmt.Errorf("no node holds slot %d", slotOf(tag))
		}
	}
	primaries := l.primaries()
	for i, wanted := 0, sparesEach*len(primaries); i < spareTries && wanted > 0; i++ {
		tag := strconv.Itoa(i)
		holdsData := slices.ContainsFunc(allTags, func(ours string) bool { return slotOf(ours) == slotOf(tag) })
		if owner := ownerOf(tag); len(l.spares[owner]) < sparesEach && !holdsData && slices.Contains(primaries, owner) {
			l.spares[owner] = append(l.spares[owner], tag)
			wanted--
		}
	}
	return l, nil
}

// reachedFrom makes an address that a node gave fit to dial. No host stands for the
// giver's own, and an IPv6 one may come without brackets.
func reachedFrom(giver, addr string) string {
	colon := strings.LastIndexByte(addr, ':')
	host, port := strings.Trim(addr[:max(colon, 0)], "[]"), addr[colon+1:]
	if host == "" {
		host, _, _ = net.SplitHostPort(giver)
	}
	return net.JoinHostPort(host, port)
}

// slotOf is the Cluster specification's CRC-16, which go-redis keeps private.
func slotOf(tag string) int {
	var crc uint16
	for _, b := range []byte(tag) {
		crc ^= uint16(b) << 8
		for range 8 {
			crc = crc<<1 ^ crc>>15*0x1021
		}
	}
	return int(crc % clusterSlots)
}
