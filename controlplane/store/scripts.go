package store

import (
	"crypto/rand"
	"embed"
	mathrand "math/rand/v2"

	"github.com/redis/go-redis/v9"
)

//go:embed scripts
var scriptFiles embed.FS

// The first line of a script tells Redis what to do with it when memory is full.
// Whatever keeps revocation working runs regardless.
const (
	refusedWhenFull = "#!lua\n"
	runsWhenFull    = "#!lua flags=allow-oom\n"
)

var (
	createSession = newScript(refusedWhenFull, "common", "sessions", "create_session")
	revokeSession = newScript(runsWhenFull, "common", "sessions", "revoke_session")
	revokeSubject = newScript(runsWhenFull, "common", "sessions", "revoke_subject")
	openLog       = newScript(runsWhenFull, "common", "open_log")
	holdLock      = newScript(refusedWhenFull, "hold_lock")
	saveSnapshot  = newScript(refusedWhenFull, "common", "save_snapshot")
	claimFormat   = newScript(runsWhenFull, "claim_format")
)

type script struct {
	*redis.Script
	source string
}

func newScript(source string, files ...string) script {
	for _, name := range files {
		text, err := scriptFiles.ReadFile("scripts/" + name + ".lua")
		if err != nil {
			panic(err) // a misspelt name above
		}
		source += string(text)
	}
	return script{redis.NewScript(source), source}
}

// withRandomness puts the two arguments of common.lua before a script's own.
func withRandomness(args ...any) []any {
	nonce := make([]byte, 8)
	rand.Read(nonce)
	return append([]any{nonce, mathrand.Float64()}, args...) //nolint:gosec // jitter need not be secret
}
