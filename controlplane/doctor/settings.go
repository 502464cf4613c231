package doctor

import (
	"crypto/tls"
	"net"
	"strings"
	"time"

	"github.com/tokengate/tokengate/controlplane/provider"
	"github.com/tokengate/tokengate/controlplane/settings"
)

var (
	settingInvalid = kind{"setting_invalid", Error, "Correct it: `serve` does not start until then. docs/service.md lists the settings."}
	listenerPlain  = kind{code: "listener_plain", severity: Warning}
	listenerBroken = kind{"listener_certificate", Error, "Give it a current certificate and its key, both in PEM."}
)

func examineSettings(config *settings.Settings, mistakes error) []Check {
	general, secrets := Check{Name: "settings"}, Check{Name: "secrets"}
	if mistakes != nil {
		for mistake := range strings.SplitSeq(mistakes.Error(), "\n") {
			switch head, _, _ := strings.Cut(mistake, ";"); {
			case strings.Contains(mistake, "_FILE twin"):
				secrets.add(secretMissing, "%s.", head)
			case strings.Contains(mistake, "characters in each secret"):
				secrets.add(secretShort, "%s.", mistake)
			case strings.HasSuffix(mistake, "must differ"):
				secrets.add(secretReused, "%s.", mistake)
			default:
				general.add(settingInvalid, "%s.", mistake)
			}
		}
	}
	if config.Lease == 0 && config.Listen == "" { // the file could not be read, so nothing else was
		return []Check{general}
	}
	general.Summary = "namespace " + string(config.Store.Namespace) + ", lease " + config.Lease.String()
	examineSecrets(&secrets, config)
	examineSecretFiles(&secrets, config)
	return []Check{general, secrets, examineListeners(config)}
}

func examineListeners(config *settings.Settings) Check {
	c := Check{Name: "listeners"}
	var seen []string
	for _, l := range []struct {
		prefix, address, carries string
		certificate              settings.Certificate
	}{
		{"", config.Listen, "tokens and clients' secrets", config.TLS},
		{"admin-", config.AdminListen, "the admin key and new tokens", config.AdminTLS},
		{"filter-", config.FilterListen, "the filter's key and users' tokens", config.FilterTLS},
	} {
		host, _, err := net.SplitHostPort(l.address)
		switch {
		case err != nil: // a mistake in the settings
		case l.certificate.Given():
			seen = append(seen, "https://"+l.address)
			examineCertificate(&c, l.prefix, l.certificate)
		default:
			seen = append(seen, "http://"+l.address)
			if !provider.IsLoopback(host) {
				fix := "Set --" + l.prefix + "tls-cert-file and --" + l.prefix + "tls-key-file, unless a mesh or a proxy beside it encrypts the port."
				c.add(listenerPlain.withFix(fix), "--%slisten %s is off loopback with no TLS, and carries %s.", l.prefix, l.address, l.carries)
			}
		}
	}
	c.Summary = strings.Join(seen, ", ")
	return c
}

func examineCertificate(c *Check, prefix string, files settings.Certificate) {
	if pair, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile); err != nil {
		c.add(listenerBroken, "The certificate of --%slisten cannot be used: %v.", prefix, err)
	} else if end := pair.Leaf.NotAfter; time.Now().After(end) {
		c.add(listenerBroken, "The certificate of --%slisten expired on %s.", prefix, end.Format(time.DateOnly))
	}
}
