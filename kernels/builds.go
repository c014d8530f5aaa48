package kernels

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"fxt/core/atomicfile"
	"fxt/kernels/cuda"
	"fxt/kernels/internal/abi"
)

//go:embed */*.h
var headerFiles embed.FS

// headers returns the text of each header by its name.
var headers = sync.OnceValue(func() map[string]string {
	texts := map[string]string{}
	names, _ := fs.Glob(headerFiles, "*/*.h") // neither can fail on embedded files
	for _, name := range names {
		text, _ := headerFiles.ReadFile(name)
		texts[name] = string(text)
	}
	return texts
})

var headersDigest = sync.OnceValue(func() [sha256.Size]byte { return sha256.Sum256(fmt.Append(nil, headers())) })

// Fused multiply-adds would round differently from the Go engine. A kernel that wants them calls fmaf.
// Generic lambdas would otherwise count as host code.
var options = []string{"--std=c++17", "--fmad=false", "--device-as-default-execution-space"}

// cachePath returns where a build is kept, or "" if the user has no folder for caches.
func cachePath(compiler *cuda.Compiler, kernel *abi.Kernel) string {
	folder, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	key := sha256.Sum256(fmt.Append(nil, compiler, options, headersDigest(), kernel.Text()))
	return filepath.Join(folder, "fxt", "kernels", fmt.Sprintf("%s-%x", kernel.Name, key[:16]))
}

// build compiles a kernel unless the cache has it. A file there ends with its checksum.
func build(compiler *cuda.Compiler, kernel *abi.Kernel) ([]byte, error) {
	path := cachePath(compiler, kernel)
	if kept, err := os.ReadFile(path); err == nil && len(kept) > sha256.Size {
		image := kept[:len(kept)-sha256.Size]
		if sum := sha256.Sum256(image); bytes.HasSuffix(kept, sum[:]) {
			return image, nil
		}
	}
	if kernel.HopperBytes > 0 {
		compiler = new(*compiler)
		compiler.Architecture = hopper + "a"
	}
	image, err := compiler.Compile(kernel.Text(), headers(), options...)
	if err == nil && path != "" && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		sum := sha256.Sum256(image)
		_ = atomicfile.Write(path, func(w io.Writer) error { // without the cache, the next process compiles it again
			_, err := w.Write(append(image, sum[:]...))
			return err
		})
	}
	return image, err
}
