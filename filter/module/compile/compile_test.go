package compile

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tetratelabs/wazero"
)

func TestForbiddenImportIsRefusedByName(t *testing.T) {
	_, err := build(t.Context(), ".", "./testdata/readfile")
	require.ErrorContains(t, err, "wasi_snapshot_preview1.fd_filestat_get")
	require.NotContains(t, err.Error(), "fd_write", "an import that Envoy offers")
}

func TestImportMustComeFromItsOwnModule(t *testing.T) {
	require.NoError(t, checkImports([]hostFunction{{"env", "proxy_log"}, {wasi, "fd_write"}}))
	require.ErrorContains(t, checkImports([]hostFunction{{"env", "fd_write"}}), "env.fd_write")
}

func TestCompilerOutputIsReported(t *testing.T) {
	_, err := build(t.Context(), ".", "./testdata/absent")
	require.ErrorContains(t, err, "directory not found")
}

func TestPatchNeedsExactlyOneCall(t *testing.T) {
	imports := []hostFunction{{wasi, "fd_write"}, pollOneoff}
	write, poll := callWithFourArguments(0), callWithFourArguments(1)

	for name, test := range map[string]struct {
		code    []byte
		imports []hostFunction
		want    string
	}{
		"no import": {write, imports[:1], "does not import it"},
		"no call":   {write, imports, "found 0 calls"},
		"two calls": {slices.Concat(poll, write, poll), imports, "found 2 calls"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := removePoll(test.code, test.imports)
			require.ErrorContains(t, err, test.want)
		})
	}
}

func TestEveryCallbackOfTheAdapterIsRouted(t *testing.T) {
	wasm, err := Build(t.Context(), ".")
	require.NoError(t, err)
	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer runtime.Close(t.Context())
	compiled, err := runtime.CompileModule(t.Context(), wasm)
	require.NoError(t, err)

	exports := compiled.ExportedFunctions()
	for name := range exports {
		require.NotRegexp(t, "^local_", name, "Envoy would never call it")
	}
	for _, callback := range replacedCallbacks {
		require.Contains(t, exports, "proxy_"+callback)
		require.Contains(t, exports, "spare_"+callback)
	}
	for _, callback := range unusedCallbacks {
		require.NotContains(t, exports, "proxy_"+callback)
	}
}
