package main

import (
	"fmt"
	"strings"
	"time"
)

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func commas(items []string) string { return strings.Join(items, ",") }

// stamp is in UTC, as the service's log is.
func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// moment is a stamp, and how far off it is.
func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	distance := time.Until(t).Abs().Round(time.Second)
	span := distance.String()
	if days := int(distance.Hours() / 24); days > 1 {
		span = count(days, "day")
	}
	if time.Until(t) > 0 {
		return stamp(t) + " (in " + span + ")"
	}
	return stamp(t) + " (" + span + " ago)"
}

func shellQuote(word string) string {
	if !strings.ContainsAny(word, " \t\n'\"\\$`&|;<>()*?[]{}#~!") {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
