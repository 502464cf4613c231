package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxInput = 64 << 20

// Is reports whether a file is a terminal.
func Is(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// CanAsk reports whether someone is there to see a question and to answer it.
func CanAsk() bool { return Is(os.Stdin) && Is(os.Stderr) }

// Confirm takes anything but a yes for a no.
func Confirm(ctx context.Context, question string) (bool, error) {
	fmt.Fprint(os.Stderr, Escape(question), " [y/N] ")
	answer, err := await(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	if err != nil {
		fmt.Fprintln(os.Stderr)
		return false, ctx.Err()
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes", nil
}

// ReadSecrets returns standard input. At a terminal it prompts, shows nothing of what is
// pasted, and stops at an empty line.
func ReadSecrets(ctx context.Context, prompt string) (string, error) {
	if !Is(os.Stdin) {
		return await(ctx, func() (string, error) { return readText(os.Stdin) })
	}
	// Outside raw mode, the kernel cuts a line short of a large JWT.
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return "", err
	}
	defer func() {
		_ = term.Restore(int(os.Stdin.Fd()), before) // it has hung up
		fmt.Fprintln(os.Stderr)
	}()
	fmt.Fprint(os.Stderr, prompt)
	return await(ctx, func() (string, error) { return readKeys(bufio.NewReader(io.LimitReader(os.Stdin, maxInput))) })
}

// readText follows a byte order mark: PowerShell writes UTF-16.
func readText(input io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), maxInput+1))
	if len(text) > maxInput {
		return "", errors.New("it is over 64 MiB: split it")
	}
	return string(text), err
}

func readKeys(keys *bufio.Reader) (string, error) {
	const ctrlC, ctrlD, backspace, del = 0x03, 0x04, 0x08, 0x7f
	var text []byte
	for previous := byte(0); ; {
		key, err := keys.ReadByte()
		lineIsEmpty := len(text) == 0 || text[len(text)-1] == '\n'
		switch {
		case err != nil:
			return "", err
		case key == ctrlC:
			return "", context.Canceled
		case key == '\n' && previous == '\r':
		case key == ctrlD, (key == '\r' || key == '\n') && lineIsEmpty && keys.Buffered() <= 1: // a paste may have empty lines, and CRLF
			return string(text), nil
		case key == '\r':
			text = append(text, '\n')
		case key != backspace && key != del:
			text = append(text, key)
		case !lineIsEmpty:
			text = text[:len(text)-1]
		}
		previous = key
	}
}

// await abandons a read when ctx ends, as nothing can cut one short.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
