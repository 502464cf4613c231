package main

import (
	"context"
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/filter/module"
	"github.com/tokengate/tokengate/filter/module/image"
)

func imageCommand() *cobra.Command {
	var (
		output    destination
		push      string
		plainHTTP bool
	)
	cmd := &cobra.Command{
		Use:   "image",
		Short: "Write or push the filter as an OCI image, and print its digest",
		Long: `Write or push the filter as an OCI image, and print its digest.

Istio and Envoy Gateway both pull this form. No container engine is needed.
A push uses the credentials of "docker login" or "podman login".`,
		Example: `  tokengate generate image --push registry.example/tokengate-filter:v1
  tokengate generate image --output tokengate-filter.tar`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("push") {
				return pushImage(cmd.Context(), push, plainHTTP)
			}
			return writeImage(cmd.Context(), output)
		},
	}
	output.addFlag(cmd)
	cmd.Flags().StringVar(&push, "push", "", "push to `REGISTRY/REPOSITORY:TAG` instead of writing an OCI archive")
	cmd.Flags().BoolVar(&plainHTTP, "plain-http", false, "let the registry go without TLS")
	cmd.MarkFlagsMutuallyExclusive("output", "push")
	return cmd
}

func writeImage(ctx context.Context, output destination) error {
	if err := output.check(); err != nil {
		return err
	}
	filter, digest, err := filterImage(ctx)
	if err != nil {
		return err
	}
	archive, err := image.Archive(filter)
	if err != nil {
		return err
	}
	return output.write(archive, digest.String())
}

func pushImage(ctx context.Context, name string, plainHTTP bool) error {
	tag, err := image.ParseTag(name, plainHTTP)
	if err != nil {
		return fmt.Errorf("--push %w", err)
	}
	filter, digest, err := filterImage(ctx)
	if err != nil {
		return err
	}
	if err := image.Push(ctx, filter, tag); err != nil {
		return err
	}
	_, err = fmt.Println(digest)
	return err
}

func filterImage(ctx context.Context) (v1.Image, v1.Hash, error) {
	wasm, err := module.Load(ctx)
	if err != nil {
		return nil, v1.Hash{}, err
	}
	filter, err := image.New(wasm)
	if err != nil {
		return nil, v1.Hash{}, err
	}
	digest, err := filter.Digest()
	return filter, digest, err
}
