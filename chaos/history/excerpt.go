package history

import "fmt"

// About describes the calls that bear on a session, one a line.
func (h History) About(s *Session) []string {
	lines := []string{fmt.Sprintf("%s login %v", s.Login, s.Identity)}
	for _, w := range newFates(h).reaching(s) {
		lines = append(lines, w.String())
	}
	for _, u := range h.Uses {
		if u.Token.Session == s {
			lines = append(lines, u.String())
		}
	}
	return lines
}

// Failures describes the calls that got no verdict, one a line.
func (h History) Failures() (lines []string) {
	for _, w := range h.Writes {
		if w.Outcome == Unknown {
			lines = append(lines, w.String())
		}
	}
	for _, u := range h.Uses {
		if u.Failed() {
			lines = append(lines, u.String())
		}
	}
	return lines
}
