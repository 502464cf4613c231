package keyring

import (
	"encoding/hex"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/controlplane/storetest"
)

const es256 = record.Algorithm_ALGORITHM_ES256

func open(t *testing.T, r *storetest.Redis, secrets ...string) *Ring {
	t.Helper()
	ring, err := Open(t.Context(), r.Open(t), secrets)
	require.NoError(t, err)
	return ring
}

func kids(keys []*key) (ids []string) {
	for _, k := range keys {
		if k.signs() {
			ids = append(ids, k.id)
		}
	}
	return ids
}

func published(ring *Ring) []string { return kids(ring.view.Load().published(time.Now())) }

// Worked out apart from this package. Tokens in users' hands rest on the first, and
// stored keys on the second.
func TestWhatIsDerivedFromASecretIsFixed(t *testing.T) {
	t.Parallel()
	ring := open(t, storetest.Start(t), "secret")
	mac := ring.MAC([]byte("message"))
	assert.Equal(t, "67f08f0f1de3d8e9", hex.EncodeToString(mac[:]))

	sealed, err := hex.DecodeString("000102030405060708090a0baa9f11afdfae14a9b1fac97f4d6f126104f6c44828f46d")
	require.NoError(t, err)
	message, _ := ring.Unseal("key", sealed)
	assert.Equal(t, "message", string(message))
	_, ok := ring.Unseal("another label", sealed)
	assert.False(t, ok)
}

func TestReplicasThatStartTogetherAgreeOnTheKeys(t *testing.T) {
	t.Parallel()
	r, rings := storetest.Start(t), make([]*Ring, 3)
	var group sync.WaitGroup
	for i := range rings {
		group.Go(func() { rings[i] = open(t, r, "secret") })
	}
	group.Wait()
	require.Len(t, published(rings[0]), 2)
	for _, ring := range rings {
		assert.Equal(t, published(rings[0]), published(ring))
	}
}

func TestNoKeyIsStoredOrPublishedInTheClear(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	ring := open(t, r, "secret")
	stored := fmt.Sprint(r.Contents(t))
	require.Len(t, ring.view.Load().keys, 3)
	for _, k := range ring.view.Load().keys {
		assert.NotContains(t, stored, string(k.Material[len(k.Material)/3:][:12]))
	}
	for _, jwk := range ring.JWKS().Keys {
		assert.True(t, jwk.IsPublic())
	}
}

func TestTheKeysSurviveARotationWhateverTheOrderOfRestarts(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	first := open(t, r, "a")
	mac := first.MAC([]byte("message"))
	// During each step, a replica of the step before may restart too.
	for _, secrets := range [][]string{{"a", "b"}, {"a"}, {"b", "a"}, {"a", "b"}, {"b"}, {"b", "a"}, {"b"}, {"c", "b"}, {"c"}} {
		ring := open(t, r, secrets...)
		assert.Equal(t, published(first), published(ring), secrets)
		assert.Equal(t, Genuine, ring.Prove([]byte("message"), mac), secrets)
	}
}

func TestAReplicaWithTheWrongSecretIsRefusedWithTheFix(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	open(t, r, "secret")
	before := r.Contents(t)
	_, err := Open(t.Context(), r.Open(t), []string{"a typo"})
	assert.ErrorContains(t, err, "TOKENGATE_SECRET")
	assert.Equal(t, before, r.Contents(t))

	require.ErrorContains(t, err, "config:{all}:keys")
	r.Must(t, "DEL", storetest.Namespace+":config:{all}:keys")
	open(t, r, "a fresh start")
}

func TestAReplicaThatCannotReloadComesToDoubtRetiredKeys(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	mac := open(t, r, "old").MAC(nil)
	open(t, r, "new", "old")
	ring := open(t, r, "new")
	ring.loaded.Store(new(time.Now().Add(-viewLease - time.Millisecond)))
	assert.Equal(t, Doubtful, ring.Prove(nil, mac))
	assert.Equal(t, Genuine, ring.Prove(nil, ring.MAC(nil)))

	require.NoError(t, ring.Reload(t.Context()))
	assert.Equal(t, Genuine, ring.Prove(nil, mac))
}

func TestDeletingAKeyWhoseSecretAnotherReplicaListsFails(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	lagging := open(t, r, "new", "old")
	ring, id := open(t, r, "new"), idOf(newSecret("old").tokenKey)
	_, err := ring.Delete(t.Context(), id)
	require.NoError(t, err)
	require.NoError(t, lagging.Reload(t.Context()))
	assert.ErrorIs(t, ring.Forgotten(t.Context(), id), ErrKeyInUse)
}

func TestKeysThatRedisLosesArePutBack(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	ring := open(t, r, "secret")
	r.Must(t, "FLUSHALL")
	require.NoError(t, ring.Reload(t.Context()))
	assert.Equal(t, published(ring), published(open(t, r, "secret")))
}

func TestChangesToKeysAreMadeAgainWhenRedisGoesBack(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t, "--enable-debug-command", "local")
	retired := open(t, r, "leaked").view.Load().keys[0].id
	open(t, r, "secret", "leaked")
	ring := open(t, r, "secret")
	r.Must(t, "SAVE")
	_, err := ring.Delete(t.Context(), retired)
	require.NoError(t, err)
	added, err := ring.Add(t.Context(), es256, time.Hour)
	require.NoError(t, err)

	r.Must(t, "DEBUG", "RELOAD", "NOSAVE")
	open(t, r, "secret") // a replica that knows no better
	require.NoError(t, ring.Reload(t.Context()))
	for _, v := range []*view{ring.view.Load(), open(t, r, "secret").view.Load()} {
		assert.Nil(t, v.find(retired))
		assert.NotNil(t, v.find(added.ID))
	}
}

func TestARotationIsMadeAgainWhenRedisGoesBack(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t, "--enable-debug-command", "local")
	open(t, r, "old")
	r.Must(t, "SAVE")
	open(t, r, "new", "old")
	ring := open(t, r, "new")

	r.Must(t, "DEBUG", "RELOAD", "NOSAVE")
	require.NoError(t, ring.Reload(t.Context()))
	assert.Equal(t, published(ring), published(open(t, r, "new")))
}

func TestANewKeyIsPublishedBeforeItSignsAndTheOldOneAfter(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	ring, other := open(t, r, "secret"), open(t, r, "secret")
	old, before := ring.view.Load().signing(es256, time.Now()), published(ring)
	added, err := other.Add(t.Context(), es256, time.Hour)
	require.NoError(t, err)
	require.NoError(t, ring.Reload(t.Context()))

	jwt, err := ring.Sign(es256, []byte("{}"))
	require.NoError(t, err)
	signed, err := jose.ParseSignedCompact(jwt, []jose.SignatureAlgorithm{jose.ES256})
	require.NoError(t, err)
	assert.Equal(t, old.id, signed.Signatures[0].Header.KeyID)

	v := ring.view.Load()
	assert.Equal(t, added.ID, v.signing(es256, added.Activates).id)
	for _, at := range []time.Time{time.Now(), added.Activates.Add(MaxJWTLife)} {
		assert.Equal(t, append(before[:2:2], added.ID), kids(v.published(at)))
	}
	assert.Equal(t, []string{before[1], added.ID}, kids(v.published(added.Activates.Add(overlap))))
}

func TestOnlyAKeyThatIsNotInUseCanBeDeleted(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	mac := open(t, r, "old").MAC(nil)
	open(t, r, "new", "old")
	ring := open(t, r, "new")
	keys, err := ring.List(t.Context())
	require.NoError(t, err)
	var deleted []State
	for _, info := range keys {
		if _, err := ring.Delete(t.Context(), info.ID); err == nil {
			deleted = append(deleted, info.State)
		} else {
			assert.ErrorIs(t, err, ErrKeyInUse)
		}
	}
	assert.Equal(t, []State{Retired}, deleted)
	assert.Equal(t, Forged, ring.Prove(nil, mac))
}
