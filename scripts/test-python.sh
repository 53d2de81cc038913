#!/usr/bin/env bash
# The Python package's tests, against the binary that `cargo test --workspace` has built.
set -euo pipefail
cd "$(dirname "$0")/.."

target=${CARGO_TARGET_DIR:-$PWD/target}
export RASE_HOST_BINARY=$target/debug/rase-host
# The Rust tests have built the Python runtime there.
export RASE_CACHE_DIR=$target/tmp/python-cache
"$(scripts/python-tools.sh)"/pytest -p no:cacheprovider "$@"
