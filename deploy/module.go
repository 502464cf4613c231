package deploy

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/tokengate/tokengate/filter/module"
)

// ErrNoModule is the one failure to generate that is no mistake in the flags.
var ErrNoModule = errors.New("no module to take the checksum of")

var (
	checksum     = regexp.MustCompile(`^[0-9a-f]{64}$`)
	errSumOfFile = errors.New("--sha256 is not for a file, which the proxy would not check")
)

// Module is where a proxy gets the Wasm module.
type Module struct {
	Source string // a path or URL; "" means the service, which serves its own
	SHA256 string // of the file or image; for an HTTP source, "" means this binary's module
}

// IsImage reports whether the module comes from a registry.
func (m Module) IsImage() bool { return strings.HasPrefix(m.Source, "oci://") }

// resolve fills in the defaults, and gives a path the scheme "file". A download
// over HTTP is always pinned: the module sees the key and every token.
func (m Module) resolve(ctx context.Context, service Service, schemes ...string) (Module, error) {
	scheme := "http"
	if m.Source == "" {
		m.Source = service.moduleURL()
	} else {
		if strings.HasPrefix(m.Source, "/") {
			m.Source = "file://" + m.Source
		}
		if scheme, _, _ = strings.Cut(m.Source, "://"); !slices.Contains(schemes, scheme) || scheme == m.Source {
			return m, fmt.Errorf("--module must start with %s://", strings.Join(schemes, ":// or "))
		}
	}
	switch u, err := url.Parse(m.Source); {
	case err != nil || (u.Host == "") != (scheme == "file"):
		return m, errors.New("--module is not a valid URL, or an absolute path")
	case u.User != nil:
		return m, errors.New("--module must not hold a user or password")
	case m.IsImage() && !namesImage(m.Source):
		return m, errors.New("--module is no image's name, such as oci://registry.example/tokengate-filter:v1")
	case m.SHA256 != "" && scheme == "file":
		return m, errSumOfFile
	case m.SHA256 != "" && !checksum.MatchString(m.SHA256):
		return m, errors.New("--sha256 must be 64 hexadecimal digits in lower case")
	case m.SHA256 != "" || scheme == "file" || m.IsImage():
		return m, nil
	}
	wasm, err := module.Load(ctx)
	if err != nil {
		return m, fmt.Errorf("%w: %w", ErrNoModule, err)
	}
	m.SHA256 = fmt.Sprintf("%x", sha256.Sum256(wasm))
	return m, nil
}

func namesImage(source string) bool {
	_, err := name.ParseReference(strings.TrimPrefix(source, "oci://"))
	return err == nil && !strings.HasSuffix(source, ":")
}

func checkPullSecret(secret string, m Module) error {
	switch {
	case secret == "":
		return nil
	case !m.IsImage():
		return errors.New("--pull-secret is for --module oci://")
	}
	return checkName("--pull-secret", secret, objectName)
}
