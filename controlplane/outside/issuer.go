package outside

import (
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/tokengate/tokengate/controlplane/provider"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/shared/token"
)

// issuer is a provider and what one replica remembers of it.
type issuer struct {
	provider.Config
	provider *provider.Provider
	log      *sparseLog
	mark     store.Mark // that all its tokens have

	// What is stored under other settings is not this issuer's to trust.
	keySetID, answerTerms token.Digest

	keys  atomic.Pointer[keyView]
	gates gates

	introspections, fetches callMeter
	// doubtfulNotices rations those that the keys at hand refuse.
	doubtfulNotices *rate.Limiter
}

func newIssuer(config provider.Config, log *slog.Logger) *issuer {
	p := provider.New(config)
	is := &issuer{Config: p.Config(), provider: p, log: &sparseLog{log: log.With("issuer", config.Name)}}
	is.mark = is.markOf(ofIssuer, "")
	is.keySetID = is.digest("key set", fmt.Sprintf("%q %q %q", is.Issuers, is.JWKSURL, is.Algorithms))
	is.answerTerms = is.digest("answers", fmt.Sprintf("%q %q %q %q %q", is.Issuers, is.Audience, is.Claims, is.Introspection.URL, is.Introspection.ClientID))
	is.keys.Store(noKeys)
	is.introspections, is.fetches = newCallMeter(is.Name, "introspection"), newCallMeter(is.Name, "keys")
	is.doubtfulNotices = rate.NewLimiter(50, 100)
	is.gates.init(is.digest("calls", ""), is.RatePerSecond)
	return is
}

// digest keeps apart issuers, kinds of thing, and everything of tokengate's own.
func (is *issuer) digest(kind, value string) token.Digest {
	return token.DigestOf("outside\x00" + kind + "\x00" + strconv.Itoa(len(is.Name)) + "\x00" + is.Name + value)
}

func (is *issuer) signedAs(jwt *provider.JWT) bool {
	return jwt != nil && slices.Contains(is.Issuers, jwt.Issuer)
}

// twins returns an issuer and the others that share an iss with it. Any of them might admit its tokens.
func (s *Service) twins(is *issuer) []*issuer {
	return where(s.issuers, func(other *issuer) bool {
		return other == is || slices.ContainsFunc(other.Issuers, func(iss string) bool { return slices.Contains(is.Issuers, iss) })
	})
}

// named returns nil for a name that is not configured.
func (s *Service) named(name string) *issuer {
	for _, is := range s.issuers {
		if is.Name == name {
			return is
		}
	}
	return nil
}

// namedOrAll takes an empty name for every issuer.
func (s *Service) namedOrAll(name string) ([]*issuer, error) {
	if name == "" {
		return s.issuers, nil
	}
	if is := s.named(name); is != nil {
		return []*issuer{is}, nil
	}
	return nil, ErrNoSuchIssuer
}

func where[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
