package dev

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tokengate/tokengate/internal/stack"
)

// Contact is how the CLI reaches a running dev. It is kept in a file that only
// its user can read.
type Contact struct {
	URL      string `json:"url"`
	AdminKey string `json:"admin_key"`
}

// ContactPath returns that file.
func ContactPath() (string, error) {
	dir, err := stack.CacheDir()
	return filepath.Join(dir, "dev.json"), err
}

// Find returns the contact of the dev that this user started last.
func Find() (contact Contact, found bool) {
	path, err := ContactPath()
	if err != nil {
		return Contact{}, false
	}
	text, err := os.ReadFile(path)
	found = err == nil && json.Unmarshal(text, &contact) == nil
	return contact, found
}

func publish(contact Contact) (withdraw func(), err error) {
	path, err := ContactPath()
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(contact)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o750)
	}
	if err == nil {
		err = os.WriteFile(path, text, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("leave a contact for the CLI (TOKENGATE_CACHE chooses the folder): %w", err)
	}
	return func() {
		if current, _ := Find(); current == contact {
			os.Remove(path)
		}
	}, nil
}
