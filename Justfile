# Each recipe is a plain command, so `just` itself is optional.

set positional-arguments

# Evolve a skill; with no flags, on the starter suite
run *flags:
    [ $# -gt 0 ] || set -- --suite starter; cargo run --release -- run "$@"

test:
    cargo test --workspace

# Short runs on a real Ollama and a real llama-server
test-live:
    scripts/test-live.sh

lint:
    scripts/lint.sh

# Rebuild plugins/ and its lock file
plugins:
    rustup target add wasm32-unknown-unknown
    cargo xtask plugins

bench:
    cargo bench --bench speed

# The whole loop in simulated worlds of known truth
calibrate *tables:
    cargo bench --bench calibrate -- "$@"
