version: v2
plugins:
  # The stock generator's runtime needs reflection, which would bloat the Wasm module.
  - local: protoc-gen-go-lite
    out: .
    opt:
      - features=marshal+unmarshal+unmarshal_unsafe+size
      - paths=source_relative
