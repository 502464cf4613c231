package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUsageSinceKeepsWhatGrew(t *testing.T) {
	hits, errors := filterCounter("hits"), "http.gateway.downstream_rq_5xx"
	before := usage{10, 20, map[string]uint64{hits: 5, "server.uptime": 1, "server.memory_allocated": 9}}
	after := usage{11, 22, map[string]uint64{hits: 8, "server.uptime": 2, "server.memory_allocated": 4, errors: 1}}

	growth := after.since(before)
	assert.Equal(t, usage{1, 2, map[string]uint64{hits: 3, "server.uptime": 1, errors: 1}}, growth)
	assert.Equal(t, "  http.gateway.downstream_rq_5xx: 1\n  wasmcustom.tokengate_hits_total: 3", growth.outcomes())
}
