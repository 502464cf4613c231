package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tokengate/tokengate/deploy"
)

func generateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Write configuration for a proxy, or export the filter",
		Args:  cobra.NoArgs, // or a misspelt target would write the help, and succeed
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(generateEnvoyCommand(), generateIstioCommand(), generateEnvoyGatewayCommand(), moduleCommand(), imageCommand())
	return cmd
}

type generator interface {
	Generate(context.Context, *deploy.Filter) (*deploy.Output, error)
}

// generating makes cmd write the target's configuration, and its notes to standard error.
func generating(cmd *cobra.Command, target generator) *cobra.Command {
	config := cmd.Flags().String("config", "", "the filter's configuration: a JSON or YAML `file`, or - for standard input")
	output := cmd.Flags().StringP("output", "o", "-", "the `file` to write, or - for standard output")
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := refuseBlanks(cmd.Flags()); err != nil {
			return withCode(exitUsage, err)
		}
		filter, err := readFilter(*config)
		if err != nil {
			return err
		}
		generated, err := target.Generate(cmd.Context(), filter)
		if errors.Is(err, deploy.ErrNoModule) {
			return err
		} else if err != nil {
			return withCode(exitUsage, err)
		}
		for _, note := range generated.Notes {
			complain("note: " + note)
		}
		if *output == "-" {
			_, err = os.Stdout.Write(generated.YAML)
			return err
		}
		return os.WriteFile(*output, generated.YAML, 0o644) //nolint:gosec // it holds no secret, and Envoy runs as another user
	}
	return cmd
}

// refuseBlanks catches an unset variable, whose default could leave the intended proxies open.
func refuseBlanks(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if flag.Value.String() == "" && flag.Name != "admin-listen" {
			err = errors.Join(err, fmt.Errorf("--%s is empty: give it a value, or leave it out for the default", flag.Name))
		}
	})
	return err
}

func readFilter(path string) (_ *deploy.Filter, err error) {
	var text []byte
	switch path {
	case "":
		text = deploy.DefaultFilter()
	case "-":
		path = "standard input"
		text, err = io.ReadAll(os.Stdin)
	default:
		text, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	filter, mistakes := deploy.ReadFilter(text)
	for i, mistake := range mistakes {
		mistakes[i] = fmt.Errorf("%s: %w", path, mistake)
	}
	return filter, errors.Join(mistakes...)
}
