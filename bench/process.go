package main

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/prometheus/procfs"
)

// cpuTime adds up how long the threads of some processes have run. schedstat counts
// nanoseconds, where stat counts 10 ms ticks: too coarse for a process that is
// nearly idle. It forgets a thread that exits, but these programs keep theirs.
func cpuTime(pids ...int) (total time.Duration, err error) {
	for _, pid := range pids {
		threads, err := procfs.AllThreads(pid)
		if err != nil {
			return 0, err
		}
		before := total
		for _, thread := range threads {
			stat, err := thread.Schedstat()
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return 0, err
			}
			total += time.Duration(stat.RunningNanoseconds)
		}
		if total == before {
			return 0, fmt.Errorf("/proc has no CPU time for process %d", pid)
		}
	}
	return total, nil
}

// cpuMeter returns a function that says how long the processes have run since now.
func cpuMeter(pids ...int) func() (time.Duration, error) {
	before, beforeErr := cpuTime(pids...)
	return func() (time.Duration, error) {
		after, err := cpuTime(pids...)
		return after - before, errors.Join(beforeErr, err)
	}
}

func processStatus(pid int) (procfs.ProcStatus, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStatus{}, err
	}
	return process.NewStatus()
}

// largestVM returns the size of the largest Wasm memory in an Envoy, which never shrinks. V8
// reserves gigabytes for each, of which only the part in use can be written.
func largestVM(pid int) (size int, err error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	maps, err := process.ProcMaps()
	writable := 0
	for _, m := range maps {
		length := int(m.EndAddr - m.StartAddr)
		if !m.Perms.Read && length > 3<<30 {
			size = max(size, writable)
		}
		if writable = 0; m.Perms.Write {
			writable = length
		}
	}
	if size == 0 {
		return 0, errors.Join(errors.New("found no Wasm memory"), err)
	}
	return size, nil
}
