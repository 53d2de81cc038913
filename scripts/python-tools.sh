#!/usr/bin/env bash
# Installs the pinned Python tools if they are missing, and prints the folder of their programs.
set -euo pipefail
cd "$(dirname "$0")/.."

builder=host/crates/sandbox/python/builder.txt
# The tools are installed again when their pins change.
tools=${CARGO_TARGET_DIR:-$PWD/target}/lint/tools-$(cat scripts/python-tools.sh $builder | cksum | cut -d" " -f1)
if [ ! -x "$tools"/bin/mypy ]; then
  python3 -m venv "$tools"
  "$tools"/bin/pip install --quiet --require-hashes --requirement $builder
  "$tools"/bin/pip install --quiet ruff==0.17.8 mypy==2.5.0 pytest==9.2.0 tqdm==4.70.2 \
    types-tqdm==4.70.0.20261227 pandas==3.1.2
fi >&2
echo "$tools/bin"
