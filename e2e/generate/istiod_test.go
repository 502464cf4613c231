package generate

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net"
	"strconv"
	"sync/atomic"
	"testing"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	httpwasmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/wasm/v3"
	wasmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/wasm/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/envoyproxy/go-control-plane/pkg/cache/types"
	"github.com/envoyproxy/go-control-plane/pkg/cache/v3"
	"github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	"github.com/envoyproxy/go-control-plane/pkg/server/v3"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
)

const (
	nodeID        = "proxy"
	extensionName = "extensions.istio.io/trafficextension/tokengate"
	istioCluster  = "outbound|8083||tokengate.tokengate.svc.cluster.local"
)

// istiod stands in for Istio's control plane and for the agent of one proxy. It sends
// what pilot/pkg/model/extensions.go and pkg/wasm/convert.go make of a WasmPlugin.
type istiod struct {
	t          *testing.T
	site       *site.Site
	addr       string
	snapshots  cache.SnapshotCache
	version    int
	modules    map[string]string // files, by checksum
	rejections atomic.Int32
}

func startIstiod(t *testing.T, s *site.Site) *istiod {
	t.Helper()
	d := &istiod{t: t, site: s, addr: site.FreeAddr(t), modules: map[string]string{}, snapshots: cache.NewSnapshotCache(true, cache.IDHash{}, nil)}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", d.addr)
	require.NoError(t, err)
	rpc := grpc.NewServer()
	discoveryv3.RegisterAggregatedDiscoveryServiceServer(rpc, server.NewServer(t.Context(), d.snapshots, server.CallbackFuncs{
		StreamDeltaRequestFunc: func(_ context.Context, _ int64, request *discoveryv3.DeltaDiscoveryRequest) error {
			if request.GetErrorDetail() != nil {
				d.rejections.Add(1)
			}
			return nil
		},
	}))
	go func() { _ = rpc.Serve(listener) }()
	t.Cleanup(rpc.Stop)
	return d
}

// apply sends the service's cluster and a manifest's WasmPlugin.
func (d *istiod) apply(manifest string) {
	settings := envoy.ControlCluster(envoy.Shipped())
	require.NoError(d.t, envoy.SetEndpoints(settings, d.site.Service.FilterAddr))
	var cluster clusterv3.Cluster
	require.NoError(d.t, protojson.Unmarshal([]byte(toJSON(d.t, settings)), &cluster))
	cluster.Name, cluster.HealthChecks = istioCluster, nil

	filter := &httpwasmv3.Wasm{Config: d.translate(site.ByKind(d.t, manifest)["WasmPlugin"])}
	d.version++
	snapshot, err := cache.NewSnapshot(strconv.Itoa(d.version), map[resource.Type][]types.Resource{
		resource.ClusterType:         {&cluster},
		resource.ExtensionConfigType: {&corev3.TypedExtensionConfig{Name: extensionName, TypedConfig: d.pack(filter)}},
	})
	require.NoError(d.t, err)
	require.NoError(d.t, d.snapshots.SetSnapshot(d.t.Context(), nodeID, snapshot))
}

func (d *istiod) translate(plugin gjson.Result) *wasmv3.PluginConfig {
	spec := plugin.Get("spec")
	var config structpb.Struct // in which every number is a float
	require.NoError(d.t, protojson.Unmarshal([]byte(spec.Get("pluginConfig").Raw), &config))
	variables := &wasmv3.EnvironmentVariables{}
	for _, name := range spec.Get(`vmConfig.env.#(valueFrom=="HOST")#.name`).Array() {
		variables.HostEnvKeys = append(variables.HostEnvKeys, name.Str)
	}
	file := &corev3.DataSource{Specifier: &corev3.DataSource_Filename{Filename: d.fetch(spec.Get("url").Str, spec.Get("sha256").Str)}}
	return &wasmv3.PluginConfig{
		Name:          plugin.Get("metadata.namespace").Str + "." + plugin.Get("metadata.name").Str,
		Configuration: d.pack(wrapperspb.String(protojson.Format(&config))),
		FailurePolicy: wasmv3.FailurePolicy(wasmv3.FailurePolicy_value[spec.Get("failStrategy").Str]),
		Vm: &wasmv3.PluginConfig_VmConfig{VmConfig: &wasmv3.VmConfig{ // with no vm_id
			Runtime:              "envoy.wasm.runtime.v8",
			Code:                 &corev3.AsyncDataSource{Specifier: &corev3.AsyncDataSource_Local{Local: file}},
			EnvironmentVariables: variables,
		}},
	}
}

func (d *istiod) fetch(url, checksum string) (file string) {
	if d.modules[checksum] == "" {
		module := get(d.t, url)
		require.Equal(d.t, checksum, fmt.Sprintf("%x", sha256.Sum256(module)))
		d.modules[checksum] = site.TempFile(d.t, string(module))
	}
	return d.modules[checksum]
}

func (d *istiod) pack(message proto.Message) *anypb.Any {
	packed, err := anypb.New(message)
	require.NoError(d.t, err)
	return packed
}

// startProxy applies a manifest, and starts an Envoy that gets its filter and the service's cluster by xDS.
func (d *istiod) startProxy(program, upstream, manifest string) *stack.Envoy {
	d.apply(manifest)
	patch := site.ByKind(d.t, manifest)["EnvoyFilter"].Get("spec.configPatches.0.patch.value.typed_config")
	ads := map[string]any{"ads": map[string]any{}, "initial_fetch_timeout": "0s"}
	edit := func(bootstrap map[string]any) {
		manager := envoy.ConnectionManager(bootstrap)
		maps.Copy(manager, patch.Value().(map[string]any))
		manager["http_filters"].([]any)[0] = map[string]any{"name": extensionName, "config_discovery": map[string]any{
			"config_source": ads,
			"type_urls":     []string{"type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm"},
		}}
		xds := envoy.ControlCluster(bootstrap)
		xds["name"], xds["http2_protocol_options"] = "xds", map[string]any{}
		delete(xds, "health_checks")
		envoy.SetNode(bootstrap, nodeID)
		bootstrap["dynamic_resources"] = map[string]any{"cds_config": ads, "ads_config": map[string]any{
			"api_type":      "DELTA_GRPC",
			"grpc_services": []any{map[string]any{"envoy_grpc": map[string]any{"cluster_name": "xds"}}},
		}}
	}
	proxy, err := stack.StartEnvoy(d.t.Context(), stack.EnvoyOptions{
		Program: program, FilterKey: d.site.Keys.Filter,
		Config: envoy.Options{Upstream: upstream, Control: []string{d.addr}, Edit: edit},
	})
	require.NoError(d.t, err)
	d.t.Cleanup(proxy.Kill)
	return proxy
}
