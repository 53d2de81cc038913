#!/usr/bin/env bash
# Formatting, lints and the lock file of plugins/. The guests are members of the workspace.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo fmt --all --check
cargo clippy --locked --workspace --all-targets -- -D warnings
cargo xtask check
