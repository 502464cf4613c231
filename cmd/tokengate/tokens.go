package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/internal/terminal"
)

const (
	maxTokens = 1_000_000
	// tokensAtOnce is high because a revoke spends nearly all its time waiting out the lease.
	tokensAtOnce = 128
)

// pasted is a token, and its line of the input.
type pasted struct {
	line int
	text string
}

var headerStart = regexp.MustCompile(`(?i)^(authorization:\s*)?bearer\s+`)

// unwrap takes off what comes along when a token is copied from a header, a JSON text or a file.
func unwrap(text string) string {
	const around = ", \t\r\n\"'\u00a0\ufeff"
	return strings.Trim(headerStart.ReplaceAllString(strings.Trim(text, around), ""), around)
}

// readTokens returns the token that was given or, for "-", those on standard input.
func readTokens(ctx context.Context, given string) (tokens []pasted, err error) {
	if given != "-" {
		if given = unwrap(given); given == "" {
			return nil, withCode(exitUsage, errors.New("the token is blank"))
		}
		return []pasted{{1, given}}, nil
	}
	input, err := terminal.ReadSecrets(ctx, "Paste tokens, one on each line, then an empty line. They are not shown: ")
	if err != nil {
		return nil, fmt.Errorf("read standard input: %w; nothing was done", err)
	}
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(input)) {
		if number++; len(tokens) == maxTokens {
			return nil, withCode(exitUsage, errors.New("standard input has over a million lines: split it"))
		}
		if text := unwrap(line); text != "" {
			tokens = append(tokens, pasted{number, text})
		}
	}
	if len(tokens) == 0 {
		return nil, withCode(exitUsage, errors.New("standard input has no token"))
	}
	return tokens, nil
}

// outcome is what became of one token of many.
type outcome[T any] struct {
	Line   int    `json:"line"`
	Answer *T     `json:",embed"`
	Error  string `json:"error,omitempty"`
	err    error
}

// forEach makes a call for each token, in order. After a failure that would befall them all, the rest share it.
func forEach[T any](ctx context.Context, doing string, tokens []pasted, call func(context.Context, string) (T, error)) []outcome[T] {
	var next, done atomic.Int64
	defer terminal.Progress(func() string { return fmt.Sprintf("%s: %d of %d", doing, done.Load(), len(tokens)) })()

	var fatal atomic.Pointer[error]
	try := func(text string) (answer T, err error) {
		if earlier := fatal.Load(); earlier != nil {
			return answer, *earlier
		}
		if answer, err = call(ctx, text); err != nil && ctx.Err() != nil {
			err = withCode(exitInterrupted, errors.New("interrupted"))
		}
		if code := exitCode(err); code == exitInterrupted || code == exitKey || errors.Is(err, admin.ErrUnreachable) {
			fatal.CompareAndSwap(nil, new(err))
		}
		return answer, err
	}

	outcomes := make([]outcome[T], len(tokens))
	var workers sync.WaitGroup
	for range min(tokensAtOnce, len(tokens)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(tokens); i = int(next.Add(1)) - 1 {
				o := &outcomes[i]
				o.Line = tokens[i].line
				if answer, err := try(tokens[i].text); err != nil {
					o.err, o.Error = err, audit.Redact(err.Error())
				} else {
					o.Answer = &answer
				}
				done.Add(1)
			}
		})
	}
	workers.Wait()
	return outcomes
}

// report prints the summary, or a line of JSON for each token, and returns every failure by its line.
func report[T any](api *adminFlags, outcomes []outcome[T], summary string) error {
	var failures []error
	code := exitFailure
	for i := 0; i < len(outcomes); i++ {
		o := &outcomes[i]
		if o.err == nil {
			continue
		}
		where := fmt.Sprintf("line %d", o.Line)
		for ; i+1 < len(outcomes) && outcomes[i+1].Error == o.Error; i++ {
			where = fmt.Sprintf("lines %d-%d", o.Line, outcomes[i+1].Line)
		}
		failures, code = append(failures, fmt.Errorf("%s: %w", where, o.err)), max(code, exitCode(o.err))
	}

	var err error
	for i := 0; api.json && err == nil && i < len(outcomes); i++ {
		err = printJSON(&outcomes[i])
	}
	if !api.json && summary != "" {
		_, err = fmt.Println(summary)
	}
	if err = errors.Join(append(failures, err)...); err != nil {
		return withCode(code, err)
	}
	return nil
}
