package stack

import (
	"io"
	"strings"
	"sync"
)

const (
	outputLimit = 4 << 20
	linesQuoted = 20 // of a program's output, in an error
)

// output keeps the last outputLimit bytes that a program wrote.
type output struct {
	copyTo io.Writer // optional

	mu   sync.Mutex
	text []byte
}

func (o *output) Write(p []byte) (int, error) {
	if o.copyTo != nil {
		// An error here would close the pipe, and the program would die of it.
		_, _ = o.copyTo.Write(p)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	// Reslicing frees the front whenever append next moves the text.
	o.text = append(o.text, p...)
	o.text = o.text[max(0, len(o.text)-outputLimit):]
	return len(p), nil
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(o.text)
}

func (o *output) lastLines() string {
	lines := strings.Split(strings.TrimSpace(o.String()), "\n")
	return strings.Join(lines[max(0, len(lines)-linesQuoted):], "\n")
}
