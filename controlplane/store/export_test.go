package store

import (
	"io/fs"
	"strings"
)

// Script is one of the store's scripts.
type Script struct {
	Hash, Source string
	RunsWhenFull bool
}

// ScriptsByFile lists every script under the name of its last file.
func ScriptsByFile() map[string][]Script {
	scripts := map[string][]Script{}
	files, _ := fs.ReadDir(scriptFiles, "scripts")
	for _, file := range files {
		text, _ := scriptFiles.ReadFile("scripts/" + file.Name())
		for hash, source := range scriptSources {
			if strings.HasSuffix(source, string(text)) {
				scripts[file.Name()] = append(scripts[file.Name()], Script{hash, source, strings.HasPrefix(source, runsWhenFull)})
			}
		}
	}
	return scripts
}

// AwaitedReplicas is how many of its first primary's replicas a store waits for.
func (s *Store) AwaitedReplicas() int64 {
	return s.node(s.layout.Load().owners[sharedTag]).prompt.Load()
}
