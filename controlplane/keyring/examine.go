package keyring

import (
	"errors"

	"github.com/tokengate/tokengate/controlplane/store/record"
)

// Examine reports whether secrets open a stored keyring, and how many secrets it is sealed
// under. Unlike Open, it changes nothing.
func Examine(raw []byte, secrets []string) (opens bool, sealedUnder int, err error) {
	r := new(Ring)
	for _, text := range secrets {
		r.secrets = append(r.secrets, newSecret(text))
	}
	if _, err := r.open(raw); errors.Is(err, errWrongSecret) {
		return false, 0, nil
	} else if err != nil {
		return false, 0, err
	}
	stored := new(record.Keyring)
	err = stored.UnmarshalVT(raw)
	for _, k := range stored.Keys {
		sealedUnder = max(sealedUnder, len(k.Copies))
	}
	return true, sealedUnder, err
}
