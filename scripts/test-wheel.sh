#!/usr/bin/env bash
# Installs the release wheel into a clean environment outside the checkout, and runs an example.
# Usage: test-wheel.sh ENDPOINT MODEL [MAX_CALLS], with an OpenAI-compatible server.
set -euo pipefail
cd "$(dirname "$0")/.."
[ $# -ge 2 ] || { echo "Usage: $0 ENDPOINT MODEL [MAX_CALLS]" >&2; exit 2; }
elsewhere=$(mktemp -d)
trap 'rm -rf "$elsewhere"' EXIT

python3 -m venv "$elsewhere/env"
"$elsewhere/env/bin/pip" wheel --quiet --no-deps --wheel-dir "$elsewhere" .
cp -R examples "$elsewhere"
cd "$elsewhere"
# With no Rust on the path, nothing can be built from here on.
export PATH=$elsewhere/env/bin:/usr/bin:/bin
unset RASE_HOST_BINARY PYTHONPATH
pip install --quiet ./*.whl
[ "$(command -v rase-host)" = "$elsewhere/env/bin/rase-host" ]
python examples/applications/pipeline.py "$@"
rase-host verify results/run_*
