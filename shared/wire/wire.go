// Package wire is the protocol between a filter and the control service.
// wire.proto has the messages.
package wire

// The calls. A change that an older peer would misread takes a new version here.
const (
	SyncPath     = "/v1/sync"
	CheckPath    = "/v1/check"
	SnapshotPath = "/v1/snapshot"
)

// ContentType marks an answer as the service's own. Envoy makes up responses
// for failed calls, so a status alone proves nothing.
const ContentType = "application/vnd.tokengate.v1+protobuf"

// ReasonHeader names the cause, from package reason, in the service's errors.
const ReasonHeader = "tokengate-reason"

// MaxCheckTokens is the most tokens in one check.
const MaxCheckTokens = 256
