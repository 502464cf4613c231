package store

import (
	"crypto/rand"
	"embed"
	"fmt"
	mathrand "math/rand/v2"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/shared/token"
)

//go:embed scripts
var scriptFiles embed.FS

// The first line of a script tells Redis what to do with it when memory is full.
// Whatever keeps checks and revocation working runs regardless.
const (
	refusedWhenFull = "#!lua\n"
	runsWhenFull    = "#!lua flags=allow-oom\n"
	onlyReads       = "#!lua flags=no-writes\n"
)

var (
	createSession   = newScript(refusedWhenFull, "time", "common", "sessions", "index", "limit", "create_session")
	rotateSession   = newScript(refusedWhenFull, "time", "common", "sessions", "rotate_session")
	judgeReplay     = newScript(runsWhenFull, "time", "common", "sessions", "rotate_session")
	touchSession    = newScript(runsWhenFull, "time", "common", "sessions", "touch_session")
	rewriteClaims   = newScript(runsWhenFull, "time", "common", "sessions", "rewrite_claims")
	endSessions     = newScript(runsWhenFull, "time", "common", "sessions", "end_sessions")
	revokeSubject   = newScript(runsWhenFull, "time", "common", "sessions", "revoke_subject")
	settleIndex     = newScript(runsWhenFull, "time", "common", "sessions", "settle_index")
	shedIndex       = newScript(runsWhenFull, "time", "common", "sessions", "index", "shed_index")
	raiseCutoff     = newScript(runsWhenFull, "time", "common", "raise_cutoff")
	fenceSubject    = newScript(runsWhenFull, "time", "common", "fence_subject")
	saveCode        = newScript(refusedWhenFull, "time", "common", "save_code")
	answerChallenge = newScript(refusedWhenFull, "time", "common", "answer_challenge")
	openLog         = newScript(runsWhenFull, "time", "common", "open_log")
	announceLease   = newScript(runsWhenFull, "time", "common", "announce_lease")
	restoreCutoff   = newScript(runsWhenFull, "time", "common", "restore_cutoff")
	holdLock        = newScript(refusedWhenFull, "hold_lock")
	saveSnapshot    = newScript(refusedWhenFull, "time", "common", "save_snapshot")
	swapConfig      = newScript(runsWhenFull, "swap_config")
	claimFormat     = newScript(runsWhenFull, "claim_format")
	drawAllowances  = newScript(refusedWhenFull, "time", "allowance", "bucket", "window", "addresses", "draw")

	appendHistory = newScript(runsWhenFull, "time", "common", "append_history")
	sampleKeys    = newScript(onlyReads, "sample_keys")
	holdSweepLock = newScript(runsWhenFull, "hold_lock")
	saveReport    = newScript(runsWhenFull, "time", "common", "save_report")

	denyTokens    = newScript(runsWhenFull, "time", "common", "deny_tokens")
	noteAhead     = newScript(runsWhenFull, "time", "common", "note_ahead")
	registerToken = newScript(refusedWhenFull, "time", "common", "register_token")
	drawForCalls  = newScript(runsWhenFull, "time", "allowance", "bucket", "draw")
	claimNewWork  = newScript(refusedWhenFull, "claim_work")
	claimWork     = newScript(runsWhenFull, "claim_work")
	renewClaim    = newScript(runsWhenFull, "renew_claim")
	finishFetch   = newScript(runsWhenFull, "time", "common", "finish_fetch")
	finishLookup  = newScript(runsWhenFull, "time", "common", "finish_lookup")
)

// sharedConstants start every script.
var sharedConstants = fmt.Sprintf(`local LIVE, REVOKED, KICKED, REUSED = %d, %d, %d, %d
local SERIAL_SIZE, FIRST_STATE_SIZE, STATE_SIZE = %d, %d, %d
local CHANGED, KICKED_SCORE, TOMBSTONE_MS, NO_EDITION = %d, %d, %d, %q
`, Live, Revoked, Kicked, Reused, len(token.Serial{}), firstStateSize, stateSize, Changed, kickedScore, tombstoneLife.Milliseconds(), noEdition)

// scriptSources has each script by its hash, for a Redis that lacks it.
var scriptSources = map[string]string{}

func newScript(source string, files ...string) *redis.Script {
	source += sharedConstants
	for _, name := range files {
		text, err := scriptFiles.ReadFile("scripts/" + name + ".lua")
		if err != nil {
			panic(err) // a misspelt name above
		}
		source += string(text)
	}
	script := redis.NewScript(source)
	scriptSources[script.Hash()] = source
	return script
}

// withRandomness puts the two arguments of common.lua before a script's own.
func withRandomness(args ...any) []any {
	nonce := make([]byte, 8)
	rand.Read(nonce)
	return append([]any{nonce, mathrand.Float64()}, args...) //nolint:gosec // jitter need not be secret
}

// scriptCall is one run of a script.
type scriptCall struct {
	keys []string
	args []any
}
