// Package route finds every route that some server might take a request for.
//
// Envoy passes a request on as it was spelt, and servers disagree on what a
// spelling means. A route may match if some server would read the request so. It
// must match if the request is spelt as the route is. The result is the routes that
// may match, up to the first that must.
package route

import (
	"slices"
	"strings"

	"github.com/tokengate/tokengate/shared/words"
)

// Pattern says which requests a route takes. An empty field takes any. At most one
// of Exact and Prefix is set.
type Pattern struct {
	Hosts, Methods []string
	Exact, Prefix  string
}

// Table matches requests against patterns, in memory that it reuses. It is not safe
// for concurrent use.
type Table struct {
	noRoute                           int
	usesHosts, usesMethods, usesPaths bool

	hosts hostIndex
	tree  tree

	readings readings
	roots    []*node
	rootsOf  []byte // the authority that they were found for, if any
	folder   folder
	walk     walk
	routes   []int
}

// NewTable takes patterns that have passed CheckHost, CheckMethod and CheckPath.
func NewTable(patterns []Pattern) *Table {
	t := &Table{noRoute: len(patterns)}
	t.hosts = newHostIndex(t.tree.newRoot())
	t.walk.tree, t.roots = &t.tree, []*node{t.hosts.anyHost}
	for i, pattern := range patterns {
		r := newRule(i, pattern)
		t.usesHosts = t.usesHosts || len(pattern.Hosts) > 0
		t.usesMethods = t.usesMethods || len(pattern.Methods) > 0
		t.usesPaths = t.usesPaths || r.exact || r.path != ""

		folded, _ := t.folder.fold(r.path)
		if len(pattern.Hosts) == 0 {
			t.tree.add(t.hosts.anyHost, folded, r)
		}
		for _, host := range pattern.Hosts {
			t.tree.add(t.hosts.add(strings.ToLower(host), &t.tree), folded, r)
		}
	}
	return t
}

// Match returns the indexes of the patterns that a server might take the request
// for, ascending, and valid until its next call. The number of patterns stands for
// "no route". If ok is false, the request is too ambiguous to pass on.
func (t *Table) Match(target *Target) (routes []int, ok bool) {
	if t.usesMethods && !isMethod(target.Method) {
		return nil, false
	}
	t.routes, t.walk.steps = t.routes[:0], 0
	if path, plain := cutQuery(target.Path); target.noted || t.usesMethods && hasMethodParameter(target.Path[len(path):]) {
		ok = t.matchOverridden(target)
	} else {
		ok = t.matchPath(path, plain, []string{target.Authority}, []string{target.Method})
	}
	if !ok {
		return nil, false
	}
	if len(t.routes) > 1 {
		slices.Sort(t.routes)
		t.routes = slices.Compact(t.routes)
	}
	return t.routes, true
}

// matchOverridden tries every combination, since a server may honour any of the
// overrides and ignore the rest.
func (t *Table) matchOverridden(target *Target) bool {
	r := &t.readings
	r.reset(target)
	if t.usesMethods && !r.addMethods(target) || t.usesHosts && !r.addHosts(target) || t.usesPaths && !r.addPaths(target) {
		return false
	}
	for _, path := range r.paths {
		if path, plain := cutQuery(path); !t.matchPath(path, plain, r.hosts, r.methods) {
			return false
		}
	}
	return true
}

func (t *Table) matchPath(path string, plain bool, authorities, methods []string) bool {
	if !t.usesPaths {
		path, plain = "/", true
	}
	var folded []byte
	if !plain {
		var ok bool
		if folded, ok = t.folder.fold(path); !ok {
			return false
		}
	}
	for _, authority := range authorities {
		if t.usesHosts && !t.findRoots(authority) {
			return false
		}
		t.walk.hits = t.walk.hits[:0]
		for _, root := range t.roots {
			if plain {
				t.walk.followPlain(root, path)
			} else if !t.walk.follow(root, folded) {
				return false
			}
		}
		for _, method := range methods {
			t.choose(method, path)
		}
	}
	return true
}

// findRoots remembers its last answer, since most requests are for the same host.
func (t *Table) findRoots(authority string) (ok bool) {
	if authority != "" && words.Equal(t.rootsOf, authority) {
		return true
	}
	t.rootsOf = t.rootsOf[:0]
	if t.roots, ok = t.hosts.appendRoots(t.roots[:1], authority); ok {
		t.rootsOf = append(t.rootsOf, authority...)
	}
	return ok
}

// choose adds the routes that the walk came by, up to the first that must match.
func (t *Table) choose(method, path string) {
	start, certain := len(t.routes), t.noRoute
	for _, hit := range t.walk.hits {
		for _, r := range hit.node.rules {
			if r.index >= certain {
				break
			}
			switch {
			case r.exact && !hit.atEnd, r.methods != nil && !slices.Contains(r.methods, method):
			case r.path == "" || r.isSpeltIn(path):
				certain = r.index
			default:
				t.routes = append(t.routes, r.index)
			}
		}
	}
	kept := t.routes[:start]
	for _, index := range t.routes[start:] {
		if index < certain {
			kept = append(kept, index)
		}
	}
	kept = append(kept, certain)
	t.routes = kept
}
