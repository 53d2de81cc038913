#!/usr/bin/env bash
# Tests the scientific runtime, and runs every containment test on it in place of the default one.
# The first run downloads it with pip and compiles it, which takes a few minutes.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo test --workspace --test cli -- --ignored scientific::
TEST_RUNTIME=scientific cargo test --workspace --test cli -- \
  python:: python_tests:: coding:: guests:: batch:: problem::
