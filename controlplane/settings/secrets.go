package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokengate/tokengate/controlplane/secretfile"
)

var errRequired = errors.New("is required, or its _FILE twin; make one with: openssl rand -hex 32")

// AdminKey returns the current admin key that the environment gives, or "".
func AdminKey(lookup LookupEnv) (string, error) {
	value, origin, err := sources{environment(lookup)}.secret("admin-key")
	if list := splitList(value); len(list) > 0 {
		return list[0], nil
	}
	if err == nil && origin == Variable("admin-key"+fileSuffix) {
		err = fmt.Errorf("%s names a file that holds no key", origin)
	}
	return "", err
}

// secret returns a secret from the first source that gives it or its file.
func (all sources) secret(name string) (value, origin string, err error) {
	for _, source := range all {
		value, origin := source(name)
		path, pathOrigin := source(name + fileSuffix)
		switch {
		case value != "" && path != "":
			return "", origin, fmt.Errorf("%s and %s are both set", origin, pathOrigin)
		case value != "":
			return value, origin, nil
		case path != "":
			if value, err = secretfile.Read(path); err != nil {
				err = fmt.Errorf("%s names a file that cannot be read: %w", pathOrigin, err)
			}
			return value, pathOrigin, err
		}
	}
	return "", Variable(name), nil
}

// splitList takes commas or, as files are often written, lines.
func splitList(value string) []string {
	var list []string
	for item := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == '\n' }) {
		if item = strings.TrimSpace(item); item != "" {
			list = append(list, item)
		}
	}
	return list
}

func keys(field *[]string, required bool) func(string) error {
	return func(value string) error {
		*field = splitList(value)
		if required && len(*field) == 0 {
			return errRequired
		}
		for _, key := range *field {
			if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
				return errors.New("must be printable ASCII with no spaces")
			}
		}
		return nil
	}
}

// secretFiles includes the file of settings, if a secret is written there.
func (all sources) secretFiles(table []setting) (paths []string) {
	for _, s := range table {
		path, _ := all.first(s.name + fileSuffix)
		if value, origin := all.first(s.name); value != "" && origin != Variable(s.name) {
			path, _ = all.first(configName)
		}
		if s.usage == "" && path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

func (s *Settings) setSecrets(value string) error {
	s.Secrets = splitList(value)
	if len(s.Secrets) == 0 {
		return errRequired
	}
	if slices.ContainsFunc(s.Secrets, func(secret string) bool { return len(secret) < minSecretLength }) {
		return fmt.Errorf("must have at least %d characters in each secret", minSecretLength)
	}
	return nil
}

// distinct refuses a secret with two jobs: whoever holds it would get both.
func (s *Settings) distinct() error {
	names := []string{"secret", "admin-key", "session-key", "filter-key"}
	jobs := map[string]string{}
	var mistakes []error
	for i, list := range [][]string{s.Secrets, s.AdminKeys, s.SessionKeys, s.FilterKeys} {
		for _, secret := range list {
			if job, taken := jobs[secret]; taken && job != names[i] {
				mistakes = append(mistakes, fmt.Errorf("%s and %s must differ", Variable(job), Variable(names[i])))
			}
			jobs[secret] = names[i]
		}
	}
	return errors.Join(mistakes...)
}
