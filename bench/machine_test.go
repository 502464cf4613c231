package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVersion(t *testing.T) {
	for banner, want := range map[string]string{
		"\n/opt/envoy-1.40  version: b2d89e0a/1.40.2/Clean/RELEASE/BoringSSL": "1.40.2",
		"Redis server v=7.0.12 sha=22906652:1 malloc=jemalloc-5.2.1":          "7.0.12",
		"nginx version: nginx/1.30.0":                                         "1.30.0",
		"wrk debian/4.1.0-3+b2 [epoll]":                                       "4.1.0",
		"wrk d40fce9-dirty [epoll]":                                           "d40fce9-dirty",
		"":                                                                    "unknown",
	} {
		assert.Equal(t, want, version(banner))
	}
}

func TestCPUModel(t *testing.T) {
	assert.Equal(t, "AMD EPYC", cpuModel("processor\t: 0\nmodel\t\t: 17\nmodel name\t: AMD EPYC\nstepping\t: 1\n"))
}
