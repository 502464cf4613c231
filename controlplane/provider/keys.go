package provider

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"

	"github.com/go-jose/go-jose/v4"
)

const (
	minRSABits = 2048
	maxRSABits = 8192 // bounds the cost of a forged token
)

var (
	rsaAlgorithms     = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"}
	algorithmsByCurve = map[string][]string{"P-256": {"ES256"}, "P-384": {"ES384"}, "P-521": {"ES512"}}
)

// Algorithms returns the signature algorithms that an issuer may use. All are asymmetric.
func Algorithms() []string {
	return slices.Concat(rsaAlgorithms, []string{"ES256", "ES384", "ES512", "EdDSA"})
}

// Keys is a provider's usable signing keys. It never changes.
type Keys struct{ list []key }

type key struct {
	id, thumbprint string
	public         crypto.PublicKey
	algorithms     []string
	canonical      jsontext.Value
}

type keySet struct {
	Keys []jsontext.Value `json:"keys"`
}

// ParseKeys reads a JWKS and skips the keys that cannot verify signatures. None left is an error.
func ParseKeys(document []byte) (*Keys, error) { return parseKeys(document, Algorithms()) }

func parseKeys(document []byte, allowed []string) (*Keys, error) {
	var set keySet
	// Each key is parsed strictly by itself, so that a bad one spoils no other.
	if json.Unmarshal(document, &set, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		return nil, errors.New("the answer is not a JWKS")
	}
	var list []key
	for _, raw := range set.Keys {
		if k, ok := parseKey(raw); ok && overlap(k.algorithms, allowed) {
			list = append(list, k)
		}
	}
	if len(list) == 0 {
		return nil, errors.New("the JWKS has no public signing key for the allowed algorithms (RSA needs 2048 bits)")
	}
	slices.SortFunc(list, func(a, b key) int { return bytes.Compare(a.canonical, b.canonical) })
	return &Keys{slices.CompactFunc(list, func(a, b key) bool { return bytes.Equal(a.canonical, b.canonical) })}, nil
}

func parseKey(raw []byte) (key, bool) {
	o, _ := parseObject(raw)
	switch {
	case o.has("d"): // a published private key lets anyone sign
		return key{}, false
	case o.has("use") && o.text("use") != "sig", o.has("key_ops") && !slices.Contains(asNames(o["key_ops"]), "verify"):
		return key{}, false
	}
	jwk, ok := bareJWK(o)
	if !ok {
		return key{}, false
	}
	algorithms := algorithmsFor(jwk.Key)
	if o.has("alg") {
		if !slices.Contains(algorithms, jwk.Algorithm) {
			return key{}, false
		}
		algorithms = []string{jwk.Algorithm}
	}
	if len(algorithms) == 0 {
		return key{}, false
	}
	sum, sumErr := jwk.Thumbprint(crypto.SHA256)
	canonical, err := jwk.MarshalJSON()
	return key{jwk.KeyID, base64.RawURLEncoding.EncodeToString(sum), jwk.Key, algorithms, canonical}, sumErr == nil && err == nil
}

// bareJWK leaves out certificates, which add no trust and which providers often get wrong.
func bareJWK(o object) (jwk jose.JSONWebKey, ok bool) {
	members := map[string]string{"kty": o.text("kty"), "crv": o.text("crv"), "kid": o.text("kid"), "alg": o.text("alg")}
	for _, name := range []string{"n", "e", "x", "y"} {
		if number := decodeBase64(o.text(name)); len(number) > 0 {
			members[name] = base64.RawURLEncoding.EncodeToString(number)
		}
	}
	raw, err := json.Marshal(members)
	ok = err == nil && jwk.UnmarshalJSON(raw) == nil && jwk.Valid()
	return jwk, ok
}

func algorithmsFor(public crypto.PublicKey) []string {
	switch public := public.(type) {
	case *rsa.PublicKey:
		if bits := public.N.BitLen(); bits >= minRSABits && bits <= maxRSABits && public.E >= 3 && public.E%2 == 1 {
			return rsaAlgorithms
		}
	case *ecdsa.PublicKey:
		return algorithmsByCurve[public.Params().Name]
	case ed25519.PublicKey:
		return []string{"EdDSA"}
	}
	return nil
}

// Thumbprints returns the keys' RFC 7638 thumbprints, sorted. A key that replaces
// another under the same kid has a new one.
func (k *Keys) Thumbprints() []string {
	thumbprints := make([]string, len(k.list))
	for i, key := range k.list {
		thumbprints[i] = key.thumbprint
	}
	slices.Sort(thumbprints)
	return slices.Compact(thumbprints)
}

// document returns a JWKS that is the same for equal sets.
func (k *Keys) document() ([]byte, error) {
	var set keySet
	for _, key := range k.list {
		set.Keys = append(set.Keys, key.canonical)
	}
	return json.Marshal(set)
}

// candidates returns the keys that may have signed a token, and whether the token names them.
func (k *Keys) candidates(id, algorithm string) (keys []key, named bool) {
	if k == nil {
		return nil, false
	}
	named = id != "" && slices.ContainsFunc(k.list, func(key key) bool { return key.id == id })
	for _, key := range k.list {
		if fits := key.id == id || id == "" || key.id == "" && !named; fits && slices.Contains(key.algorithms, algorithm) {
			keys = append(keys, key)
		}
	}
	return keys, named
}
