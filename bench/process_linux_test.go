package main

import (
	"math"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCPUMeterAgreesWithGetrusage(t *testing.T) {
	ran := func() time.Duration {
		var used syscall.Rusage
		require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
		return time.Duration(used.Utime.Nano() + used.Stime.Nano())
	}
	const work = 200 * time.Millisecond
	meter := cpuMeter(os.Getpid())
	for began := ran(); ran()-began < work; {
		randomBytes(1 << 16)
	}
	spent, err := meter()
	require.NoError(t, err)
	assert.InEpsilon(t, work, spent, 0.25)

	_, err = cpuMeter(os.Getpid(), math.MaxInt32)()
	assert.ErrorIs(t, err, os.ErrNotExist)
}
