package settings

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

const (
	configName = "config"
	fileSuffix = "-file"
)

// source returns a setting's value, or "", and how a message should name it.
type source func(name string) (value, origin string)

// sources are in order of precedence.
type sources []source

func (all sources) first(name, fallback string) (value, origin string) {
	for _, source := range all {
		if value, origin := source(name); value != "" {
			return value, origin
		}
	}
	return fallback, "--" + name
}

func variable(name string) string {
	return "TOKENGATE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func environment(getenv func(string) string) source {
	return func(name string) (string, string) { return getenv(variable(name)), variable(name) }
}

func commandLine(flags *pflag.FlagSet) source {
	return func(name string) (string, string) {
		if !flags.Changed(name) {
			return "", ""
		}
		return flags.Lookup(name).Value.String(), "--" + name
	}
}

// AddFlags defines the flags that Load reads.
func AddFlags(flags *pflag.FlagSet) {
	flags.String(configName, "", "YAML file of settings")
	for _, s := range new(Settings).table() {
		if s.usage != "" {
			flags.String(s.name, s.fallback, s.usage)
		}
	}
}

// Load returns the settings, or every mistake in them.
func Load(flags *pflag.FlagSet, getenv func(string) string) (Settings, error) {
	var settings Settings
	table := settings.table()
	all := sources{commandLine(flags), environment(getenv)}

	var mistakes []error
	if path, _ := all.first(configName, ""); path != "" {
		file, err := readFile(path, table)
		if file == nil {
			return Settings{}, err
		}
		all, mistakes = append(all, file), append(mistakes, err)
	}
	for _, s := range table {
		mistakes = append(mistakes, s.load(all))
	}
	return settings, errors.Join(append(mistakes, settings.distinct())...)
}

func (s setting) load(all sources) (err error) {
	var value, origin string
	if s.usage != "" {
		value, origin = all.first(s.name, s.fallback)
	} else if value, origin, err = all.secret(s.name); err != nil {
		return err
	}
	if err := s.apply(value); err != nil {
		return fmt.Errorf("%s %w", origin, err)
	}
	return nil
}
