package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/settings"
	"github.com/tokengate/tokengate/internal/dev"
)

// adminFlags are the flags of every command that calls the admin API.
type adminFlags struct {
	url  string
	json bool
}

func (f *adminFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.url, "url", "", "the admin API (TOKENGATE_URL); by default a running dev's, or http://"+settings.DefaultAdminListen)
	cmd.Flags().BoolVar(&f.json, "json", false, "print the whole answer as JSON")
}

// connect turns to a running dev only when told nothing else, so that a command
// meant for production never lands there, and dev's key never leaves.
func (f *adminFlags) connect() (*admin.Client, error) {
	url := cmp.Or(f.url, os.Getenv("TOKENGATE_URL"))
	key, err := settings.AdminKey(os.LookupEnv)
	if err != nil {
		return nil, err
	}
	if key != "" {
		return admin.NewClient(cmp.Or(url, "http://"+settings.DefaultAdminListen), key), nil
	}
	if contact, found := dev.Find(); found && (url == "" || url == contact.URL) {
		return admin.NewClient(contact.URL, contact.AdminKey), nil
	}
	return nil, errors.New(`no admin key: set TOKENGATE_ADMIN_KEY or TOKENGATE_ADMIN_KEY_FILE, or start "tokengate dev"`)
}

// print writes the answer as JSON if that was asked for, or else the summary.
func (f *adminFlags) print(answer any, summary string) (err error) {
	text := []byte(summary)
	if f.json {
		if text, err = json.Marshal(answer, jsontext.Multiline(true)); err != nil {
			return err
		}
	}
	_, err = os.Stdout.Write(append(text, '\n'))
	return err
}
