package filter

import (
	"cmp"
	"slices"

	"github.com/tokengate/tokengate/filter/header"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/words"
)

// sources is where a policy looks for a token. A route has at most one name in each list.
type sources struct {
	authorization bool
	headers       []string
	parameters    []string // of the query, each as a header.Reading
	cookies       []string // read only if the others have nothing
}

// presented is the token of a request, which may be given more than once.
type presented struct {
	token   string
	refusal reason.Reason
}

var nothingPresented = presented{refusal: reason.Missing}

func (p *presented) add(token string) {
	switch {
	case p.refusal == reason.Missing:
		*p = presented{token: token}
	case p.token != token:
		*p = presented{refusal: reason.Conflicting}
	}
}

// takeCredentials finds a request's candidates, or why it has none. It edits out
// those that the upstream should not get.
func (h *Headers) takeCredentials(r *request) {
	p := r.policy
	searched := cmp.Or(p.searched, &p.sources)
	found := h.presentedIn(searched)
	if p.searched != nil && found.refusal == reason.None {
		edits := len(h.Edits)
		found = h.presentedIn(&p.sources)
		h.Edits = h.Edits[:edits]
	}
	if !p.forwardToken {
		h.removeCredentials(searched, p.phantom)
	}

	switch {
	case r.anonymous:
	case found.refusal == reason.None:
		r.candidates = append(r.candidates, candidate{token: found.token})
	case found.refusal == reason.Missing && len(p.sources.cookies) > 0:
		r.byCookie = true
		r.candidates, r.unfound = h.sessionCookies(r.candidates, p)
	default:
		r.unfound = found.refusal
	}
}

func (h *Headers) presentedIn(from *sources) presented {
	found := nothingPresented
	if len(h.tokens) > 0 {
		h.namedTokens(from.headers, &found)
	}
	if len(from.parameters) > 0 {
		h.takeFromQuery(from.parameters, &found)
	}
	if from.authorization {
		bearerTokens(h.authorization, found.add)
	} else if found.refusal != reason.Missing {
		// It is free for another party's credential. One of ours would reach the upstream unchecked.
		ownTokens(h.authorization, found.add)
	}
	return found
}

// bearerTokens finds the tokens in an Authorization header (RFC 6750, section 2.1).
// Envoy joins repeated headers with commas, which no token holds, so each part is
// read on its own and other schemes are passed over.
func bearerTokens(authorization string, each func(token string)) {
	for rest := authorization; rest != ""; {
		var part string
		part, rest = words.Cut(rest, ',')
		if token, isBearer := cutScheme(header.Trim(part)); isBearer {
			each(token)
		}
	}
}

func cutScheme(credential string) (token string, isBearer bool) {
	token, isBearer = header.CutPrefixFold(credential, "Bearer")
	if !isBearer || token != "" && !header.IsBlank(token[0]) {
		return credential, false
	}
	return header.Trim(token), true
}

// namedTokens reads headers that hold the token alone, or after "Bearer".
func (h *Headers) namedTokens(names []string, found *presented) {
	for _, field := range h.tokens {
		for rest := field.value; rest != "" && slices.Contains(names, field.name); {
			var part string
			part, rest = words.Cut(rest, ',')
			if token, _ := cutScheme(header.Trim(part)); token != "" {
				found.add(token)
			}
		}
	}
}

func ownTokens(authorization string, each func(token string)) {
	bearerTokens(authorization, func(token string) {
		if _, own := parseAccessToken(token); own {
			each(token)
		}
	})
}

func (h *Headers) removeCredentials(from *sources, forPhantom bool) {
	for _, name := range from.headers {
		h.edit(Remove, name, nil)
	}
	ours := from.authorization && h.authorization != ""
	if !ours {
		ownTokens(h.authorization, func(string) { ours = true })
	}
	if ours || forPhantom {
		h.edit(Remove, "authorization", nil)
	}
	if len(from.cookies) > 0 {
		h.removeCookies(from.cookies)
	}
}
