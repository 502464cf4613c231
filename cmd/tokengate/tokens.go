package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tokengate/tokengate/internal/terminal"
)

const maxTokens = 1_000_000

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
