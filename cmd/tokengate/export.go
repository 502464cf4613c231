package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/filter/module"
	"github.com/tokengate/tokengate/internal/terminal"
)

func moduleCommand() *cobra.Command {
	var output destination
	cmd := &cobra.Command{
		Use:     "module",
		Short:   "Write the filter's Wasm module, and print its SHA-256",
		Example: "  tokengate generate module --output tokengate.wasm",
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error { return output.check() },
		RunE: func(cmd *cobra.Command, _ []string) error {
			wasm, err := module.Load(cmd.Context())
			if err != nil {
				return err
			}
			return output.write(wasm, fmt.Sprintf("%x", sha256.Sum256(wasm)))
		},
	}
	output.addFlag(cmd)
	return cmd
}

// destination is where binary data goes: a file, or standard output.
type destination struct{ path string }

func (d *destination) addFlag(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&d.path, "output", "o", "-", "`file` to write; - is standard output")
}

func (d *destination) check() error {
	switch {
	case d.path == "":
		return errors.New("--output has no value: name a file")
	case d.path == "-" && terminal.Is(os.Stdout):
		return errors.New("the output is binary, and would garble this terminal: name a file with --output")
	}
	return nil
}

// write prints the digest on standard output, unless the data goes there.
func (d *destination) write(data []byte, digest string) (err error) {
	report := os.Stdout
	if d.path == "-" {
		report = os.Stderr
		_, err = os.Stdout.Write(data)
	} else {
		err = os.WriteFile(d.path, data, 0o644) //nolint:gosec // Envoy may run as another user, and the module is no secret.
	}
	if err == nil {
		_, err = fmt.Fprintln(report, digest)
	}
	return err
}
