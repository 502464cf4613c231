package terminal

import (
	"fmt"
	"os"
	"sync"
	"time"
)

const (
	// quietFor is longer than a revoke takes, so that the usual commands show nothing.
	quietFor    = 500 * time.Millisecond
	redrawEvery = 100 * time.Millisecond
	clearLine   = "\r\x1b[K"
)

// Progress keeps a line about a long job on standard error, if that is a terminal, until
// stop wipes it. It calls status from another goroutine.
func Progress(status func() string) (stop func()) {
	if !Is(os.Stderr) || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	started, finished := time.Now(), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for wait, wipe := quietFor, ""; ; wait, wipe = redrawEvery, clearLine {
			select {
			case <-time.After(wait):
				fmt.Fprintf(os.Stderr, "%s%s (%v)", clearLine, Escape(status()), time.Since(started).Round(time.Second))
			case <-finished:
				fmt.Fprint(os.Stderr, wipe)
				return
			}
		}
	})
	return func() {
		close(finished)
		drawing.Wait()
	}
}
