package main

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"iter"
	"os"
	"sync/atomic"

	"github.com/tokengate/tokengate/internal/terminal"
)

// print writes the answer as JSON if that was asked for, or else the summary, in which
// users' text must be escaped already.
func (f *adminFlags) print(answer any, summary string) error {
	if f.json {
		return printJSON(answer, jsontext.Multiline(true))
	}
	_, err := fmt.Println(summary)
	return err
}

func printJSON(answer any, options ...json.Options) error {
	text, err := json.Marshal(answer, json.JoinOptions(options...), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = os.Stdout.Write(append(terminal.EscapeJSON(text), '\n'))
	}
	return err
}

// patiently shows what is going on, if a call takes long.
func patiently[T any](doing string, call func() (T, error)) (T, error) {
	defer terminal.Progress(func() string { return doing })()
	return call()
}

// collect stops at a limit, unless that is zero.
func collect[T any](items iter.Seq2[T, error], limit uint) (all []T, err error) {
	var found atomic.Int64
	defer terminal.Progress(func() string { return fmt.Sprintf("Listing: %d so far", found.Load()) })()
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		if all = append(all, item); uint(found.Add(1)) == limit {
			break
		}
	}
	return all, nil
}

// unsure words the failure of a call that may have taken effect all the same.
func unsure(err error) error {
	const advice = "it may or may not have taken effect: repeat the command until it succeeds"
	switch {
	case errors.Is(err, context.Canceled):
		return withCode(exitInterrupted, errors.New("interrupted; "+advice))
	case err != nil && exitCode(err) == exitUnavailable:
		return fmt.Errorf("%w\n%s", err, advice)
	}
	return err
}
