package doctor

import (
	"context"
	"errors"

	"github.com/tokengate/tokengate/controlplane/keyring"
	"github.com/tokengate/tokengate/controlplane/settings"
	"github.com/tokengate/tokengate/controlplane/store"
)

var (
	keyringUnreadable = kind{"keyring_unreadable", Error, "Give the Redis user the rights in docs/redis.md, on the keys of --namespace. Nothing else may write there."}
	keyringNewer      = kind{"keyring_newer_format", Error, "Upgrade tokengate."}
	keyringLocked     = kind{"keyring_wrong_secret", Error, `List the secret that was in use last too, as "new,old". If it is lost, see docs/secrets.md.`}
)

func examineKeyring(ctx context.Context, redis *store.Cache, config *settings.Settings) []Check {
	if len(config.Secrets) == 0 || config.Store.Namespace == "" {
		return nil // a mistake in the settings
	}
	c := Check{Name: "keyring"}
	raw, readErr := redis.StoredKeyring(ctx)
	opens, sealedUnder, err := keyring.Examine(raw, config.Secrets)
	switch err = errors.Join(readErr, err); {
	case errors.Is(err, store.ErrNewerFormat):
		c.add(keyringNewer, "A later release has taken the data over: %v.", err)
	case err != nil:
		c.add(keyringUnreadable, "The keys in Redis cannot be read: %v.", err)
	case len(raw) == 0:
		c.Summary = "none in this namespace yet; the first replica makes it"
	case !opens:
		c.add(keyringLocked, "TOKENGATE_SECRET does not open the keys in Redis, so `serve` does not start.")
	default:
		c.Summary = "TOKENGATE_SECRET opens it"
		if sealedUnder > len(config.Secrets) {
			c.add(secretRotating, "The keys are sealed under %d secrets, so some replica lists one that these settings lack.", sealedUnder)
		}
	}
	return []Check{c}
}
