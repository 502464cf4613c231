FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# What "tokengate --version" says: the image is built without the Git history.
ARG VERSION=unknown
RUN make build VERSION="$VERSION"

# Envoy with the filter and the demo's configuration.
FROM envoyproxy/envoy:v1.40.2 AS envoy
COPY --from=build /src/build/tokengate.wasm /etc/envoy/tokengate.wasm
COPY --chown=envoy envoy/envoy.yaml /etc/envoy/envoy.yaml
COPY --chown=envoy deploy/monitoring/envoy-stats.yaml /etc/envoy/envoy-stats.yaml
USER envoy

# The control service and the admin's tools. This stage is the default.
FROM alpine:3.22 AS tokengate
# A new volume takes its owner from the folder that it is mounted on.
RUN mkdir -p /secrets/service /secrets/filter && chown -R 65532:65532 /secrets
COPY --from=build /src/build/tokengate /usr/local/bin/tokengate
USER 65532:65532
ENTRYPOINT ["tokengate"]
CMD ["serve"]
