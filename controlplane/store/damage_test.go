package store_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
)

func TestADamagedRecordIsNeverAdmittedAndHarmsNoNeighbour(t *testing.T) {
	t.Parallel()
	damages := map[string]func(key, serial string) []any{
		"short state":    func(key, serial string) []any { return []any{"HSET", key, serial, "\x00abc"} },
		"unknown status": func(key, serial string) []any { return []any{"HSET", key, serial, "\x09" + strings.Repeat("\x7f", 22)} },
		"status of a read": func(key, serial string) []any {
			return []any{"HSET", key, serial, "\xfe" + strings.Repeat("\x7f", 22)}
		},
		"no claims":       func(key, serial string) []any { return []any{"HDEL", key, serial + "\x01"} },
		"garbled claims":  func(key, serial string) []any { return []any{"HSET", key, serial + "\x01", "\xff\xff"} },
		"another subject": func(key, serial string) []any { return []any{"HSET", key, serial + "\x01", "\x0a\x05alicd"} },
		"endless claims": func(key, serial string) []any {
			command := []any{"HSET", key}
			for part := range 256 {
				command = append(command, append([]byte(serial), byte(part)), "\xff")
			}
			return command
		},
	}
	for name, damage := range damages {
		for _, home := range homes {
			t.Run(name+", "+home, func(t *testing.T) {
				t.Parallel()
				r, s, others := startWithRoom(t, home)
				victim := storetest.Login(t, s, "alice")
				r.Must(t, damage(homeOf(t, r, victim), string(victim.ID.Serial[:]))...)

				requireStatus(t, s, store.Damaged, victim)
				requireStatus(t, s, store.Live, others...)
				assert.ElementsMatch(t, idsOf(others), scanLive(t, s, time.Now()))

				others = append(others, storetest.Login(t, s, "alice"))
				revoke(t, s, victim, time.Now())
				storetest.LogOut(t, s, "alice")
				requireStatus(t, s, store.Revoked, others...)
				assert.NotEqual(t, store.Live, load(t, s, victim)[0].Status)
			})
		}
	}
}

// Checks come in batches, so an error for one key would refuse other users.
func TestAKeyOfTheWrongTypeHarmsOnlyItsOwnSessions(t *testing.T) {
	t.Parallel()
	for name, keyOf := range map[string]func(*store.Session) string{
		"subject": func(*store.Session) string { return storetest.SubjectKey("alice") },
		"index":   func(*store.Session) string { return storetest.IndexKey("alice") },
		"session": storetest.SpilledKey,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := storetest.Deploy(t)
			s := r.Open(t)
			victim, neighbour := logins(t, s, "alice", inlineSessions+1)[inlineSessions], storetest.Login(t, s, "bob")
			r.Must(t, "SET", keyOf(victim), "junk")

			loaded := load(t, s, victim, neighbour)
			require.Equal(t, store.Damaged, loaded[0].Status)
			assert.Equal(t, *neighbour, loaded[1])
			assert.Contains(t, scanLive(t, s, time.Now()), neighbour.ID)
		})
	}
}

func TestLoneServer_AnOutageIsNotTakenForDamageOrAbsence(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	s := r.Open(t)
	sessions := append(logins(t, s, "bob", 1), logins(t, s, "alice", 1)...)
	r.Must(t, "SET", storetest.SubjectKey("bob"), "junk")
	// Behind the damaged key's error comes one that says nothing about its key.
	r.Must(t, "ACL", "SETUSER", "default", "resetkeys", "~"+storetest.SubjectKey("bob"))
	_, err := s.Load(t.Context(), idsOf(sessions))
	assert.ErrorContains(t, err, "NOPERM")
}
