package stack

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// running counts a zombie as dead: a container may have nobody to reap orphans.
func running(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err == nil && !strings.Contains(string(status), "(zombie)")
}

func assertChildDiesWith(t *testing.T, parent *Process, end func()) {
	t.Helper()
	child, err := strconv.Atoi(firstLine(t, parent))
	require.NoError(t, err)
	require.True(t, running(child))
	end()
	assert.Eventually(t, func() bool { return !running(child) }, patience, pause)
}

func TestChildDiesWhenItsParentIsKilled(t *testing.T) {
	if os.Getenv("BE_THE_PARENT") != "" {
		child := mustStart(t, shell("exec sleep 60"))
		fmt.Println(child.Pid())
		<-child.Done()
		return
	}
	self, err := os.Executable()
	require.NoError(t, err)
	parent := mustStart(t, Command{Program: self, Args: []string{"-test.run=" + t.Name()}, Env: []string{"BE_THE_PARENT=1"}})
	assertChildDiesWith(t, parent, parent.Kill)
}

func TestStopEndsGrandchildren(t *testing.T) {
	parent := mustStart(t, shell("sleep 60 & echo $!; wait"))
	assertChildDiesWith(t, parent, parent.Stop)
}

func TestChildOutlivesTheThreadThatStartedIt(t *testing.T) {
	started := make(chan *Process)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		p, err := Start(t.Context(), shell("exec sleep 60"))
		assert.NoError(t, err)
		started <- p
	}()
	p := <-started
	require.NotNil(t, p)
	defer p.Kill()
	assert.Never(t, p.exited, 200*time.Millisecond, pause)
}
