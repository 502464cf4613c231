package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/keyspace"
	"github.com/tokengate/tokengate/internal/terminal"
)

func sweepCommand() *cobra.Command {
	var api adminFlags
	var latest bool
	cmd := &cobra.Command{
		Use:   "sweep",
		Short: "Sample the keys in Redis, for those that waste memory",
		Args:  cobra.NoArgs,
		RunE: api.run(func(ctx context.Context, client *admin.Client, _ []string) error {
			fetch := client.Sweep
			if latest {
				fetch = client.LatestSweep
			}
			sweep, err := patiently("Sweeping", func() (admin.Sweep, error) { return fetch(ctx) })
			if err != nil {
				return err
			}
			return api.print(sweep, describeSweep(&sweep))
		}),
	}
	api.add(cmd)
	cmd.Flags().BoolVar(&latest, "latest", false, "show the last sweep of any replica, and make none")
	return cmd
}

func describeSweep(s *admin.Sweep) string {
	sample := count(s.Keys, "key")
	if s.Complete {
		sample += ", the whole namespace"
	}
	fields := []string{
		"Finished", moment(s.FinishedAt), "Sample", sample, "Keys with no TTL", strconv.Itoa(s.NoTTL),
		"Expired sessions still held", describeShare(&s.ExpiredSessions), "Expired keys still held", describeShare(s.ExpiredKeys),
	}
	for _, warning := range s.Warnings {
		fields = append(fields, "Warning", warning)
	}
	return strings.TrimSpace(terminal.Fields(fields...) + tabulateKeys("NO TTL", s.NoTTLKeys) + tabulateKeys("LARGEST", s.Largest))
}

func describeShare(s *keyspace.Share) string {
	if s == nil {
		return ""
	}
	return fmt.Sprintf("%d of %d (%.1f%%)", s.Count, s.Of, 100*s.Ratio)
}

func tabulateKeys(title string, keys []keyspace.SampledKey) string {
	if len(keys) == 0 {
		return ""
	}
	rows := make([][]string, len(keys))
	for i, key := range keys {
		if rows[i] = []string{"", key.Redis, key.Name}; key.Bytes > 0 {
			rows[i][0] = strconv.FormatInt(key.Bytes, 10)
		}
	}
	return "\n\n" + terminal.Table([]string{"BYTES", "REDIS", "KEY (" + title + ")"}, rows)
}
