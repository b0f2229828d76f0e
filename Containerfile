# The static binary and nothing else.
#
#   cargo xtask dist
#   podman build --tag registry.example.com/boundary:0.3.0 .
FROM scratch

LABEL org.opencontainers.image.title="boundary" \
      org.opencontainers.image.description="Proves that an AI agent's sandbox is what its owner claims" \
      org.opencontainers.image.licenses="MIT OR Apache-2.0"

COPY LICENSE-APACHE LICENSE-MIT /licenses/
COPY target/*-unknown-linux-gnu/release/boundary /boundary

USER 65532:65532
ENTRYPOINT ["/boundary"]
