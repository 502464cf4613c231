package compile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
)

const wasi = "wasi_snapshot_preview1"

// offered lists, by module, what Envoy 1.33 gives a filter that speaks Proxy-Wasm
// ABI 0.2.0, as the Go SDK does. One import beyond these stops the filter loading.
// See WasmBase::registerCallbacks in proxy-wasm-cpp-host at c4d7bb0.
var offered = map[string][]string{
	wasi: strings.Fields(`
		args_get args_sizes_get environ_get environ_sizes_get
		clock_time_get random_get poll_oneoff sched_yield proc_exit
		fd_close fd_read fd_seek fd_write fd_fdstat_get fd_fdstat_set_flags
		fd_prestat_get fd_prestat_dir_name path_open`),
	"env": strings.Fields(`
		proxy_log proxy_get_status proxy_done proxy_set_effective_context
		proxy_get_current_time_nanoseconds proxy_set_tick_period_milliseconds
		proxy_get_property proxy_set_property proxy_call_foreign_function
		proxy_continue_stream proxy_close_stream proxy_send_local_response
		proxy_get_header_map_value proxy_add_header_map_value
		proxy_replace_header_map_value proxy_remove_header_map_value
		proxy_get_header_map_pairs proxy_set_header_map_pairs proxy_get_header_map_size
		proxy_get_buffer_status proxy_get_buffer_bytes proxy_set_buffer_bytes
		proxy_get_shared_data proxy_set_shared_data
		proxy_register_shared_queue proxy_resolve_shared_queue
		proxy_enqueue_shared_queue proxy_dequeue_shared_queue
		proxy_http_call proxy_grpc_call proxy_grpc_stream
		proxy_grpc_send proxy_grpc_cancel proxy_grpc_close
		proxy_define_metric proxy_increment_metric proxy_record_metric proxy_get_metric`),
}

// A hostFunction is a function that a module imports.
type hostFunction struct{ module, name string }

// readImports returns the imports in order, so a position is also a function index.
func readImports(ctx context.Context, wasm []byte) ([]hostFunction, error) {
	// Nothing is run, and the interpreter loads a module faster than the compiler.
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter())
	defer runtime.Close(ctx)

	compiled, err := runtime.CompileModule(ctx, wasm)
	if err != nil {
		return nil, fmt.Errorf("read the module's imports: %w", err)
	}
	var imports []hostFunction
	for _, function := range compiled.ImportedFunctions() {
		module, name, _ := function.Import()
		imports = append(imports, hostFunction{module, name})
	}
	return imports, nil
}

func checkImports(imports []hostFunction) error {
	var missing []string
	for _, function := range imports {
		if !slices.Contains(offered[function.module], function.name) {
			missing = append(missing, function.module+"."+function.name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("the module imports what Envoy 1.33 does not offer: %s (look for code that reaches files or the network)",
			strings.Join(missing, ", "))
	}
	return nil
}
