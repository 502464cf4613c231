package stack

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	patience = 20 * time.Second
	pause    = 5 * time.Millisecond
)

func shell(script string) Command { return Command{Program: "sh", Args: []string{"-c", script}} }

func neverReady(context.Context) error { return errors.New("still loading") }

func mustStart(t *testing.T, c Command) *Process {
	t.Helper()
	p, err := Start(t.Context(), c)
	require.NoError(t, err)
	t.Cleanup(p.Kill)
	return p
}

func firstLine(t *testing.T, p *Process) string {
	t.Helper()
	require.Eventually(t, func() bool { return strings.Contains(p.Output(), "\n") }, patience, pause)
	line, _, _ := strings.Cut(p.Output(), "\n")
	return line
}

func TestProcessReportsItsOutputAndExit(t *testing.T) {
	var log bytes.Buffer
	c := shell("echo out; echo err >&2; exit 3")
	c.Log = &log
	p := mustStart(t, c)
	<-p.Done()
	assert.EqualError(t, p.Err(), "exit status 3")
	assert.Equal(t, "out\nerr\n", p.Output())
	assert.Equal(t, "out\nerr\n", log.String())
}

func TestOutputKeepsOnlyItsEnd(t *testing.T) {
	var o output
	for _, text := range []string{"first", strings.Repeat(".", outputLimit), "last"} {
		_, err := o.Write([]byte(text))
		require.NoError(t, err)
	}
	assert.Equal(t, "last", strings.TrimLeft(o.String(), "."))
	assert.Len(t, o.text, outputLimit)
}

func TestStopEndsAStoppedProcessPolitelyAndRemovesItsFiles(t *testing.T) {
	c := shell("test -f note && pwd && exec sleep 60")
	c.Files = map[string][]byte{"note": nil}
	p := mustStart(t, c)
	dir := firstLine(t, p)
	require.DirExists(t, dir)
	require.NoError(t, p.Signal(syscall.SIGSTOP))
	require.NoError(t, p.Err())

	p.Stop()
	p.Stop()
	assert.EqualError(t, p.Err(), "signal: terminated")
	assert.NoDirExists(t, dir)
}

func TestStopKillsAProcessThatIgnoresIt(t *testing.T) {
	t.Parallel()
	p := mustStart(t, shell(`trap "" TERM; echo; sleep 60`))
	firstLine(t, p)
	p.Stop()
	assert.EqualError(t, p.Err(), "signal: killed")
}

func TestFailedStartQuotesTheOutput(t *testing.T) {
	c := shell("echo no such setting >&2; exit 2")
	c.Ready = neverReady
	_, err := Start(t.Context(), c)
	assert.EqualError(t, err, "start sh: it exited (exit status 2); its last output:\nno such setting")
}

func TestStartGivesUpWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	c := shell("sleep 60")
	c.Ready = neverReady
	_, err := Start(ctx, c)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.ErrorContains(t, err, "still loading")
}

func TestStartNamesABusyPort(t *testing.T) {
	busy, err := listen("127.0.0.1:0")
	require.NoError(t, err)
	defer busy.Close()

	c := shell("sleep 60")
	c.Listens = []string{busy.Addr().String()}
	_, err = Start(t.Context(), c)
	require.ErrorIs(t, err, syscall.EADDRINUSE)
	assert.ErrorContains(t, err, busy.Addr().String())
}

func TestChildrenInheritEverythingButOurSettings(t *testing.T) {
	t.Setenv("TOKENGATE_LEASE", "inherited")
	t.Setenv("OTHER", "inherited")
	c := shell(`echo "$TOKENGATE_LEASE,$OTHER,$TOKENGATE_SECRET"`)
	c.Env = []string{"TOKENGATE_SECRET=given"}
	assert.Equal(t, ",inherited,given", firstLine(t, mustStart(t, c)))
}
