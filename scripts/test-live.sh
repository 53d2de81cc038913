#!/usr/bin/env bash
# Runs the live tests on SmolLM2-135M, served by a real Ollama and a real llama-server on loopback.
# The first run installs both from conda-forge into target/live, so it needs micromamba and curl.
# LIVE_DATA may name a JSON Lines file, such as GSM8K, for the test that runs on rows.
set -euo pipefail
cd "$(dirname "$0")/.."
live=$PWD/target/live
mkdir -p "$live/weights"

install() { # folder, package
  [ -d "$live/$1/bin" ] ||
    micromamba create --quiet --yes --root-prefix "$live/mamba" --prefix "$live/$1" -c conda-forge "$2"
  PATH=$live/$1/bin:$PATH
}
free_port() {
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}
await() {
  curl --silent --fail --output /dev/null --retry 120 --retry-delay 1 --retry-all-errors "$1" ||
    { echo "$1 never answered: see the logs in $live" >&2; exit 1; }
}
stop_servers() {
  jobs -p | xargs kill
  wait
}

install ollama 'ollama=0.24.0=cpu*'
install llama 'llama.cpp=9222=cpu*'
cargo test --workspace --no-run
trap stop_servers EXIT

llama_port=$(free_port)
export LIVE_MODEL=smollm2:135m LIVE_GGUF=$live/smollm2-135m.gguf
export LIVE_LLAMACPP=http://127.0.0.1:$llama_port
LIVE_OLLAMA=http://127.0.0.1:$(free_port)
export LIVE_OLLAMA
own_ollama=(env HOME="$live" OLLAMA_MODELS="$live/models" OLLAMA_HOST="$LIVE_OLLAMA" OLLAMA_NO_CLOUD=1 ollama)
"${own_ollama[@]}" serve >"$live/ollama.log" 2>&1 &
await "$LIVE_OLLAMA/api/version"

import_model() { # name, Modelfile text
  printf '%b\n' "$2" >"$live/Modelfile"
  "${own_ollama[@]}" create "$1" --file "$live/Modelfile" >>"$live/import.log" 2>&1
}
if [ ! -f "$LIVE_GGUF" ]; then
  hub=${HF_ENDPOINT:-https://huggingface.co}/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main
  curl --silent --show-error --fail --location --output-dir "$live/weights" --remote-name-all \
    "$hub/"{model.safetensors,config.json,tokenizer.json,tokenizer_config.json,special_tokens_map.json}
  import_model full "FROM $live/weights"
  blob=$("${own_ollama[@]}" show full --modelfile | awk '$1 == "FROM" { print $2 }')
  # The converter leaves SmolLM2 with GPT-2's pre-tokenizer.
  llama-quantize --override-kv tokenizer.ggml.pre=str:smollm "$blob" "$live/new.gguf" q8_0 >>"$live/import.log" 2>&1
  mv "$live/new.gguf" "$LIVE_GGUF"
fi
templates=host/tests/fixtures/tool-templates
import_model "$LIVE_MODEL" \
  "FROM $LIVE_GGUF\nPARAMETER num_thread 1\nTEMPLATE \"\"\"$(cat "$templates/ollama.tmpl")\n\"\"\""

llama-server --model "$LIVE_GGUF" --alias "$LIVE_MODEL" --host 127.0.0.1 --port "$llama_port" \
  --chat-template-file "$templates/llama-server.jinja" \
  --ctx-size 8192 --parallel 2 --threads 1 >"$live/llama-server.log" 2>&1 &
await "$LIVE_LLAMACPP/health"

cargo test --workspace --test cli -- --ignored --test-threads 2 --nocapture live::
