// Package wire is the protocol between a filter and the control service.
// wire.proto has the messages.
package wire

import "time"

// The calls. A change that an older peer would misread takes a new version here.
const (
	SyncPath     = "/v1/sync"
	CheckPath    = "/v1/check"
	RecheckPath  = "/v1/recheck"
	DrawPath     = "/v1/draw"
	SnapshotPath = "/v1/snapshot"
)

// ContentType marks an answer as the service's own. Envoy makes up responses
// for failed calls, so a status alone proves nothing.
const ContentType = "application/vnd.tokengate.v1+protobuf"

// ReasonHeader names the cause, from package reason, in the service's errors.
const ReasonHeader = "tokengate-reason"

// MaxBatch is the most tokens in one check, and the most draws in one call.
const MaxBatch = 256

// LocalIssuer is the name of tokengate itself among issuers.
const LocalIssuer = "local"

// MaxIssuers is the most issuers in one check.
const MaxIssuers = 64

// MaxPending is how long a filter asks again about a token whose result is pending.
const MaxPending = 6 * time.Second

// MaxProxyName is the most bytes of a proxy's name in a report.
const MaxProxyName = 256

// Drift is how far a slow clock may fall behind in a time, and still keep the promises.
func Drift(d time.Duration) time.Duration { return d / 25 }

// MaxLease is the longest lease that a filter takes.
const MaxLease = 10 * time.Second

// The bounds of what a filter keeps of an answer, or sends back.
const (
	MaxCursor       = 1 << 10 // bytes
	MaxPendingMark  = 256     // bytes
	MaxDependencies = 32
	MaxOpenIssuers  = 4096
)

// The bounds of a Limit and a Draw. Each number of a Limit is at least 1.
const (
	MaxLimitCount    = 1_000_000_000 // also of a burst, a need and what is drawn ahead
	MaxLimitPeriodMs = 366 * 24 * 3600 * 1000
	MaxDrawKey       = 256 // bytes
	MaxHoldMs        = 1000
)
