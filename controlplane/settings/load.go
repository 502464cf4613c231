package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const (
	configName = "config"
	fileSuffix = "-file"
)

// source returns a setting's value and how a message should name it. The origin
// is empty if the source does not have the setting.
type source func(name string) (value, origin string)

// sources are in order of precedence.
type sources []source

func (all sources) first(name string) (value, origin string) {
	for _, source := range all {
		if value, origin := source(name); origin != "" {
			return value, origin
		}
	}
	return "", ""
}

// Variable returns the name of a setting in the environment.
func Variable(name string) string {
	return "TOKENGATE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// LookupEnv is os.LookupEnv.
type LookupEnv func(name string) (value string, set bool)

func environment(lookup LookupEnv) source {
	return func(name string) (string, string) {
		value, set := lookup(Variable(name))
		if !set {
			return "", ""
		}
		return value, Variable(name)
	}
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
func Load(flags *pflag.FlagSet, lookup LookupEnv) (Settings, error) {
	var settings Settings
	table := settings.table()
	all := sources{commandLine(flags), environment(lookup)}

	var mistakes []error
	if path, _ := all.first(configName); path != "" {
		file, err := settings.readFile(path, table)
		if file == nil {
			return Settings{}, err
		}
		all, mistakes = append(all, file), append(mistakes, err)
	}
	for _, s := range table {
		mistakes = append(mistakes, s.load(all))
	}
	settings.SecretFiles = all.secretFiles(table)
	mistakes = append(mistakes, slices.Concat(settings.checkRedis(all), settings.checkTLS())...)
	return settings, errors.Join(append(mistakes, settings.distinct())...)
}

func (s setting) load(all sources) (err error) {
	var value, origin string
	if s.usage != "" {
		if value, origin = all.first(s.name); origin == "" {
			if s.fallback == "" {
				return nil
			}
			value, origin = s.fallback, "--"+s.name
		}
		if value == "" {
			// A template that left "namespace" blank would otherwise get production's.
			return fmt.Errorf("%s has no value: give one, or leave it out for the default", origin)
		}
	} else if value, origin, err = all.secret(s.name); err != nil {
		return err
	}
	if err := s.apply(value); err != nil {
		return fmt.Errorf("%s %w", origin, err)
	}
	return nil
}
