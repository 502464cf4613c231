package filter

import (
	"math"

	"github.com/tokengate/tokengate/shared/words"
)

const (
	// bytesPerEntry turns cache_size into a byte budget. It fits an opaque token
	// with ordinary claims; larger entries take more than one share.
	bytesPerEntry = 320
	cacheWays     = 8
)

// cache holds entries by token and realm in a fixed amount of memory.
//
// Entries are appended to a ring, which overwrites the oldest, and found through
// a set-associative index. One that is used shortly before its turn is appended
// again, so the ring keeps what is in use.
type cache struct {
	ring  []byte
	head  uint64 // bytes ever appended; positions count the same way
	index [][cacheWays]place
	seed  uint64
}

type place struct {
	key      key
	position uint64
}

// key is a token's hash, with its realm in the last 16 bits.
type key uint64

func (k key) in(realm realmID) key { return k&^math.MaxUint16 | key(realm) }

func newCache(entries int, seed uint64) *cache {
	size := max(entries*bytesPerEntry, 2*maxEntrySize)
	return &cache{
		ring: make([]byte, size),
		head: 2 * uint64(size), // so that position zero counts as overwritten
		// Twice the places, as sets fill unevenly.
		index: make([][cacheWays]place, 2*size/bytesPerEntry/cacheWays),
		seed:  seed,
	}
}

// get returns a token's entry in either of two realms, or nil. It is a view into the
// ring, valid until the next get or put.
func (c *cache) get(bearer string, realm, other realmID) entry {
	p, e := c.find(bearer, realm, other)
	if e != nil && c.head-p.position > uint64(len(c.ring))/4*3 {
		p.position = c.append(e)
		return c.at(p.position)
	}
	return e
}

func (c *cache) put(e entry) {
	k := key(words.Hash(c.seed, e.token())).in(e.realm())
	set := c.set(k)
	victim := &set[0]
	for i := range set {
		if set[i].key == k {
			victim = &set[i]
			break
		}
		if set[i].position < victim.position {
			victim = &set[i]
		}
	}
	*victim = place{k, c.append(e)}
}

func (c *cache) remove(bearer string, realm realmID) {
	if p, e := c.find(bearer, realm, realm); e != nil {
		*p = place{}
	}
}

func (c *cache) set(k key) *[cacheWays]place {
	return &c.index[uint64(k>>16)%uint64(len(c.index))]
}

func (c *cache) find(bearer string, realm, other realmID) (*place, entry) {
	k := key(words.Hash(c.seed, bearer))
	set, first, second := c.set(k), k.in(realm), k.in(other)
	for i := range set {
		if p := &set[i]; (p.key == first || p.key == second) && c.head-p.position <= uint64(len(c.ring)) {
			if e := c.at(p.position); words.Equal(e.token(), bearer) {
				return p, e
			}
		}
	}
	return nil, nil
}

func (c *cache) at(position uint64) entry {
	e := entry(c.ring[position%uint64(len(c.ring)):])
	return e[:e.offset(entryEnd)]
}

func (c *cache) append(e entry) (position uint64) {
	size := uint64(len(c.ring))
	if room := size - c.head%size; room < uint64(len(e)) {
		c.head += room // an entry never wraps
	}
	position = c.head
	c.head += uint64(copy(c.ring[position%size:], e))
	return position
}
