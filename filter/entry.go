package filter

import (
	"encoding/binary"
	"math"

	"github.com/tokengate/tokengate/shared/wire"
)

// entry is what a check said of a live token, laid out in bytes so that the
// collector has no pointers to follow: a header, the hashes of what it depends
// on, the token, and its Identity.
type entry []byte

// Offsets in the header.
const (
	entryCall         = 0
	entryAsOf         = 8
	entryRefreshAt    = 16
	entryLapsesAt     = 24
	entryExpiresAt    = 32
	entryToken        = 40 // where the token starts
	entryIdentity     = 42 // where the identity starts
	entryEnd          = 44
	entryRealm        = 46
	entryDependencies = 48
)

// maxEntrySize is what the header's offsets can address. An 8 KB token with its claims
// and a phantom takes about half of it.
const maxEntrySize = math.MaxUint16

// newEntry returns nil for an answer that has no dependency, or is too large.
func newEntry(bearer string, realm realmID, live *wire.Live, columns columns, call callNumber, life lifetime) entry {
	if len(live.Dependencies) == 0 || len(live.Dependencies) > wire.MaxDependencies {
		return nil
	}
	e := make([]byte, entryDependencies, bytesPerEntry+len(bearer))
	binary.LittleEndian.PutUint64(e[entryCall:], uint64(call))
	entry(e).setAsOf(call)
	binary.LittleEndian.PutUint64(e[entryRefreshAt:], uint64(life.refreshAt))
	binary.LittleEndian.PutUint64(e[entryLapsesAt:], uint64(life.lapsesAt))
	binary.LittleEndian.PutUint64(e[entryExpiresAt:], uint64(life.expiresAt))
	binary.LittleEndian.PutUint16(e[entryRealm:], uint16(realm))
	for _, hash := range live.Dependencies {
		e = binary.LittleEndian.AppendUint64(e, hash)
	}
	binary.LittleEndian.PutUint16(e[entryToken:], uint16(len(e)))
	e = append(e, bearer...)
	binary.LittleEndian.PutUint16(e[entryIdentity:], uint16(len(e)))
	e = columns.appendIdentity(e, live.Identity)
	binary.LittleEndian.PutUint16(e[entryEnd:], uint16(len(e)))
	if len(e) > maxEntrySize {
		return nil
	}
	return e
}

// call is the check that it came from.
func (e entry) call() callNumber { return callNumber(binary.LittleEndian.Uint64(e[entryCall:])) }

// asOf is a call before which no event has changed it.
func (e entry) asOf() callNumber { return callNumber(binary.LittleEndian.Uint64(e[entryAsOf:])) }

func (e entry) setAsOf(call callNumber) { binary.LittleEndian.PutUint64(e[entryAsOf:], uint64(call)) }

func (e entry) refreshAt() Instant { return e.instant(entryRefreshAt) }
func (e entry) lapsesAt() Instant  { return e.instant(entryLapsesAt) }
func (e entry) expiresAt() Instant { return e.instant(entryExpiresAt) }

func (e entry) setRefreshAt(t Instant) { binary.LittleEndian.PutUint64(e[entryRefreshAt:], uint64(t)) }
func (e entry) setExpiresAt(t Instant) { binary.LittleEndian.PutUint64(e[entryExpiresAt:], uint64(t)) }

func (e entry) dependencies() hashList { return hashList(e[entryDependencies:e.offset(entryToken)]) }

type hashList []byte

func (l hashList) first() uint64  { return binary.LittleEndian.Uint64(l) }
func (l hashList) rest() hashList { return l[8:] }

// holder stands for the token's session or, if it has none, for the token.
func (e entry) holder() []byte { return e[entryDependencies:][:8] }

func (e entry) realm() realmID { return realmID(e.offset(entryRealm)) }

func (e entry) withoutIdentity() entry { return e[:e.offset(entryIdentity)] }
func (e entry) token() []byte          { return e[e.offset(entryToken):e.offset(entryIdentity)] }
func (e entry) identity() Identity     { return Identity(e[e.offset(entryIdentity):]) }

func (e entry) instant(at int) Instant { return Instant(binary.LittleEndian.Uint64(e[at:])) }
func (e entry) offset(at int) int      { return int(binary.LittleEndian.Uint16(e[at:])) }
