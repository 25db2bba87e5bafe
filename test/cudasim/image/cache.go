package image

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/zeebo/xxh3"
)

// Listing one of PyTorch's modules takes cuobjdump seconds, and a test may start a hundred workers that each load dozens.
// So the symbols of a large image are kept in the user's cache, under the image's digest.
const (
	minCached = 16 << 10
	// cacheVersion must change whenever the same image would give other Symbols.
	cacheVersion = 1
)

// foreignSymbols returns a function that describes a foreign binary. It keeps no reference to the data.
func foreignSymbols(data []byte) func() (Symbols, error) {
	path := cachePath(data)
	if symbols, err := readCached(path); err == nil {
		return func() (Symbols, error) { return symbols, nil }
	}
	kept := bytes.Clone(data)
	return sync.OnceValues(func() (Symbols, error) {
		symbols, err := dumpSymbols(kept)
		if err == nil && path != "" {
			_ = writeCached(path, symbols) // the next process will ask cuobjdump again
		}
		return symbols, err
	})
}

// cachePath is empty for an image that is not to be cached. A process that has no cuobjdump behaves the same whatever the cache holds.
func cachePath(data []byte) string {
	if len(data) < minCached {
		return ""
	}
	folder, err := os.UserCacheDir()
	if _, missing := exec.LookPath(findCuobjdump()); err != nil || missing != nil {
		return ""
	}
	return filepath.Join(folder, "durans", "cudasim", fmt.Sprintf("%d-sm_%d-%x", cacheVersion, Architecture, xxh3.Hash128(data).Bytes()))
}

func readCached(path string) (symbols Symbols, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&symbols)
	}
	return symbols, err
}

// writeCached needs no temporary file: all writers have the same symbols, and a reader rejects a file that is not whole.
func writeCached(path string, symbols Symbols) error {
	var data bytes.Buffer
	if err := errors.Join(gob.NewEncoder(&data).Encode(symbols), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o666)
}
