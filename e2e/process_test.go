package e2e

import (
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/internal/stack"
)

func childrenOf(t *testing.T, parent *stack.Process) (pids []int) {
	t.Helper()
	all, err := procfs.AllProcs()
	require.NoError(t, err)
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PPID == parent.Pid() { // it may have ended since
			pids = append(pids, process.PID)
		}
	}
	require.Len(t, pids, 2, "Redis and Envoy")
	return pids
}

// memoryOf has a process's resident bytes in VmRSS, and their peak in VmHWM.
func memoryOf(t *testing.T, p *stack.Process) procfs.ProcStatus {
	t.Helper()
	process, err := procfs.NewProc(p.Pid())
	require.NoError(t, err)
	status, err := process.NewStatus()
	require.NoError(t, err)
	require.NotZero(t, status.VmRSS, "it has ended")
	return status
}
