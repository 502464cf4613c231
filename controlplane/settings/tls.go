package settings

import (
	"fmt"
	"maps"
	"slices"
)

// Certificate names the PEM files of a listener. It is zero for one without TLS.
type Certificate struct{ CertFile, KeyFile string }

// Given reports whether the listener has TLS.
func (c Certificate) Given() bool { return c != Certificate{} }

// certificates is by the start of the listener's settings' names.
func (s *Settings) certificates() map[string]*Certificate {
	return map[string]*Certificate{"": &s.TLS, "admin-": &s.AdminTLS, "filter-": &s.FilterTLS}
}

func (s *Settings) tlsSettings() (table []setting) {
	certificates := s.certificates()
	for _, prefix := range slices.Sorted(maps.Keys(certificates)) {
		table = append(table,
			setting{prefix + "tls-cert-file", "", "certificate chain of --" + prefix + "listen, which then speaks only TLS", text(&certificates[prefix].CertFile)},
			setting{prefix + "tls-key-file", "", "key of --" + prefix + "tls-cert-file", text(&certificates[prefix].KeyFile)},
		)
	}
	return table
}

func (s *Settings) checkTLS() (mistakes []error) {
	for prefix, c := range s.certificates() {
		if (c.CertFile == "") != (c.KeyFile == "") {
			mistakes = append(mistakes, fmt.Errorf("--%stls-cert-file and --%[1]stls-key-file must be given together", prefix))
		}
	}
	return mistakes
}
