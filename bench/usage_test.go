package main

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCPUTimeAddsUpOneProcessesThreads(t *testing.T) {
	proc := fstest.MapFS{
		"7/task/7/schedstat":   {Data: []byte("1000 55 2\n")},
		"7/task/9/schedstat":   {Data: []byte("234 66 3\n")},
		"70/task/70/schedstat": {Data: []byte("soon\n")},
	}
	cpu, err := cpuTime(proc, 7)
	require.NoError(t, err)
	assert.EqualValues(t, 1234, cpu)

	_, err = cpuTime(proc, 70)
	assert.ErrorContains(t, err, "parse /proc/70/task/70/schedstat")
	_, err = cpuTime(proc, 8)
	assert.EqualError(t, err, "/proc has no CPU time for process 8")
}

func TestUsageSinceKeepsWhatGrew(t *testing.T) {
	hits, errors := filterCounter("hits"), "http.gateway.downstream_rq_5xx"
	before := usage{10, 20, map[string]uint64{hits: 5, "server.uptime": 1, "server.memory_allocated": 9}}
	after := usage{11, 22, map[string]uint64{hits: 8, "server.uptime": 2, "server.memory_allocated": 4, errors: 1}}

	growth := after.since(before)
	assert.Equal(t, usage{1, 2, map[string]uint64{hits: 3, "server.uptime": 1, errors: 1}}, growth)
	assert.Equal(t, "  http.gateway.downstream_rq_5xx: 1\n  wasmcustom.tokengate_hits_total: 3", growth.outcomes())
}
