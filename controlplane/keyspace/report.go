package keyspace

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/tokengate/tokengate/controlplane/store"
)

const (
	// maxListed is the length of each list of keys.
	maxListed = 10
	// maxName is over the length of any key that tokengate writes.
	maxName = 256
)

// Sweep is what one sweep found in its sample.
type Sweep struct {
	StartedAt  time.Time `json:"started_at"`
	FinishedAt time.Time `json:"finished_at"`
	Keys       int       `json:"keys"`     // in the sample
	Complete   bool      `json:"complete"` // the sample is the whole namespace

	// NoTTL counts the keys that should have a TTL and have none. NoTTLKeys names the first few.
	NoTTL     int          `json:"no_ttl"`
	NoTTLKeys []SampledKey `json:"no_ttl_keys"`
	// Largest has the largest first. It is empty if Redis refuses MEMORY USAGE.
	Largest []SampledKey `json:"largest"`

	// ExpiredSessions are past their end or their idle deadline, and still stored.
	ExpiredSessions Share `json:"expired_sessions"`
	// ExpiredKeys were past their TTL, and Redis had not freed them. It is absent if Redis refuses INFO.
	ExpiredKeys *Share `json:"expired_keys,omitzero"`

	// Warnings say what could not be measured, and how to mend that.
	Warnings []string `json:"warnings"`
}

// SampledKey is a key as it is shown.
type SampledKey struct {
	Name  string `json:"name"`           // in printable ASCII, with escapes for the rest
	Redis string `json:"redis"`          // the address of its primary
	Bytes int64  `json:"bytes,omitzero"` // absent if Redis refuses MEMORY USAGE
}

// Share is a part of a sample.
type Share struct {
	Count int     `json:"count"`
	Of    int     `json:"of"`
	Ratio float64 `json:"ratio"` // zero for an empty sample
}

func (s *Share) add(count, of int) {
	s.Count, s.Of = s.Count+count, s.Of+of
	s.Ratio = float64(s.Count) / float64(max(s.Of, 1))
}

func (s *Sweep) addKey(addr string, key store.SampledKey) {
	// Anyone who can reach Redis can write any bytes into a name.
	name := strconv.QuoteToASCII(key.Name[:min(len(key.Name), maxName)])
	shown := SampledKey{name[1 : len(name)-1], addr, key.Bytes}

	s.Keys++
	if key.LacksTTL {
		if s.NoTTL++; s.NoTTL <= maxListed {
			s.NoTTLKeys = append(s.NoTTLKeys, shown)
		}
	}
	if key.Bytes > 0 {
		s.Largest = append(s.Largest, shown)
		slices.SortStableFunc(s.Largest, func(a, b SampledKey) int { return cmp.Compare(b.Bytes, a.Bytes) })
		s.Largest = s.Largest[:min(len(s.Largest), maxListed)]
	}
}

func (s *Sweep) addSessions(sessions []store.Session, now time.Time) {
	for i := range sessions {
		switch session := &sessions[i]; {
		case session.Status == store.Absent, session.Status == store.Damaged: // it has no deadline to go by
		case now.Before(session.Deadline()):
			s.ExpiredSessions.add(0, 1)
		default:
			s.ExpiredSessions.add(1, 1)
		}
	}
}

func (s *Sweep) warn(warning string) {
	if !slices.Contains(s.Warnings, warning) {
		s.Warnings = append(s.Warnings, warning)
	}
}

// leaveOutCache lets a sweep go on, as sessions need no cache.
func (s *Sweep) leaveOutCache(why error) {
	s.Complete = false
	s.warn(cacheLeftOut + why.Error())
}
