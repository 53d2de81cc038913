#!/usr/bin/env bash
# Formatting and lints of all Rust and Python, and the lock file of plugins/.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo fmt --all --check
cargo clippy --locked --workspace --all-targets -- -D warnings
cargo xtask check

tools=target/lint/tools
if [ ! -x $tools/bin/mypy ]; then
  python3 -m venv $tools
  $tools/bin/pip install --quiet --require-hashes --requirement host/crates/sandbox/python/builder.txt
  $tools/bin/pip install --quiet ruff==0.17.8 mypy==2.5.0
fi
$tools/bin/ruff format --check --no-cache
$tools/bin/ruff check --no-cache
rm -rf target/lint/bindings
$tools/bin/componentize-py --wit-path wit --world runtime bindings target/lint/bindings
$tools/bin/mypy
