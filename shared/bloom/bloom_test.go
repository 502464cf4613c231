package bloom

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func fingerprints(seed uint64, count int) []uint64 {
	random := rand.NewPCG(seed, 0)
	all := make([]uint64, count)
	for i := range all {
		all[i] = random.Uint64()
	}
	return all
}

func held(f *Filter, fingerprints []uint64) (count int) {
	for _, fingerprint := range fingerprints {
		if f.MayHold(fingerprint) {
			count++
		}
	}
	return count
}

func snapshotOf(tb testing.TB, capacity int, fingerprints ...uint64) []byte {
	tb.Helper()
	f := New(capacity)
	f.Edition, f.Cursor = 42, []byte("cursor")
	f.Add(fingerprints...)
	snapshot, err := f.Snapshot()
	require.NoError(tb, err)
	return snapshot
}

func TestNothingAddedIsLostThroughASnapshot(t *testing.T) {
	before, after := fingerprints(1, 2000), fingerprints(2, 100)
	for _, capacity := range []int{0, 1, 63, 2000, 100_000} {
		require.LessOrEqual(t, New(capacity).bits.K(), uint(maxHashes))
		f, err := Read(bytes.NewReader(snapshotOf(t, capacity, before...)))
		require.NoError(t, err)
		f.Add(after...)
		assert.Equal(t, len(before)+len(after), held(f, slices.Concat(before, after)), "capacity %d", capacity)
		assert.Equal(t, int64(42), f.Edition)
		assert.Equal(t, "cursor", string(f.Cursor))
	}
}

func TestAFullFilterPassesAboutOneStrangerInAThousand(t *testing.T) {
	f := New(20_000)
	f.Add(fingerprints(1, 20_000)...)
	assert.InDelta(t, 100, held(f, fingerprints(2, 100_000)), 50)
}

func TestTheSizeHasACap(t *testing.T) {
	added := fingerprints(1, 100)
	snapshot := snapshotOf(t, 1<<30, added...)
	assert.InDelta(t, 16<<20, len(snapshot), 100)
	f, err := Read(bytes.NewReader(snapshot))
	require.NoError(t, err)
	assert.Equal(t, len(added), held(f, added))
	assert.Zero(t, held(f, fingerprints(2, 100)))
}

func TestACutSnapshotIsRefused(t *testing.T) {
	snapshot := snapshotOf(t, 100)
	for length := range snapshot {
		_, err := Read(bytes.NewReader(snapshot[:length]))
		require.Error(t, err, "cut to %d bytes", length)
	}
}

func TestSizesAreCheckedBeforeTheyAreUsed(t *testing.T) {
	for name, sizes := range map[string][3]uint64{
		"no bits":         {0, 7, 0},
		"too many bits":   {1 << 50, 7, 1 << 50},
		"sizes differ":    {64, 7, 1 << 50},
		"no hashes":       {64, 0, 64},
		"too many hashes": {64, 1 << 50, 64},
	} {
		snapshot := snapshotOf(t, 100)
		_, err := binary.Encode(snapshot[4+binary.BigEndian.Uint32(snapshot):], binary.BigEndian, sizes)
		require.NoError(t, err)
		_, err = Read(bytes.NewReader(snapshot))
		assert.ErrorIs(t, err, errOutOfRange, name)
	}
	_, err := Read(bytes.NewReader([]byte{255, 255, 255, 255}))
	assert.ErrorIs(t, err, errOutOfRange, "huge header")
}

func FuzzRead(f *testing.F) {
	f.Add(snapshotOf(f, 10, 1, 2, 3))
	f.Fuzz(func(t *testing.T, snapshot []byte) {
		if filter, err := Read(bytes.NewReader(snapshot)); err == nil {
			filter.Add(7)
			assert.True(t, filter.MayHold(7))
			assert.NotEmpty(t, filter.Cursor)
		}
	})
}

func TestFillFollowsTheBits(t *testing.T) {
	f := New(10_000)
	f.Cursor = []byte{1}
	for round := range uint64(4) {
		f.Add(fingerprints(round, 5000)...)
		assert.InDelta(t, float64(f.bits.BitSet().Count())/float64(f.bits.Cap()), f.Fill(), 0.01)
		snapshot, err := f.Snapshot()
		require.NoError(t, err)
		f, err = Read(bytes.NewReader(snapshot))
		require.NoError(t, err)
	}
}
