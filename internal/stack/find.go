package stack

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// CacheDir returns the folder in whose bin scripts/install puts programs.
func CacheDir() (string, error) {
	if dir := os.Getenv("TOKENGATE_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	// Not os.UserCacheDir, which disagrees with the script on macOS.
	if dir := os.Getenv("XDG_CACHE_HOME"); dir != "" {
		return filepath.Abs(filepath.Join(dir, "tokengate"))
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find the cache folder (set TOKENGATE_CACHE): %w", err)
	}
	return filepath.Join(home, ".cache", "tokengate"), nil
}

// Find returns the absolute path of a program, looking on PATH and then in the
// cache. A name with a slash in it is taken as a path.
func Find(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err == nil {
		return filepath.Abs(path)
	}
	if strings.Contains(name, "/") {
		return "", err
	}
	cache, err := CacheDir()
	if err != nil {
		return "", fmt.Errorf("%s is not on PATH: %w", name, err)
	}
	bin := filepath.Join(cache, "bin")
	if path, err := exec.LookPath(filepath.Join(bin, name)); err == nil {
		return path, nil
	}
	return "", fmt.Errorf("%[1]s is not on PATH or in %[2]s: install it, or run `scripts/install %[1]s` in tokengate's source", name, bin)
}
