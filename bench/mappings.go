package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// largestVM returns the size of the largest Wasm memory in an Envoy, which never shrinks. V8
// reserves gigabytes for each, of which only the part in use can be written.
func largestVM(pid int) (size int, err error) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	writable := 0
	for line := range strings.Lines(string(maps)) {
		var start, end uint64
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &access); err != nil {
			return 0, err
		}
		if access == "---p" && end-start > 3<<30 {
			size = max(size, writable)
		}
		if writable = 0; access == "rw-p" {
			writable = int(end - start)
		}
	}
	if size == 0 {
		return 0, errors.Join(errors.New("found no Wasm memory"), err)
	}
	return size, nil
}

// peakResident returns the most memory that a process has had.
func peakResident(pid int) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kB int
	_, err = fmt.Sscan(rest, &kB)
	return kB << 10, err
}
