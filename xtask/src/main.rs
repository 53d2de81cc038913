//! Maintenance of `plugins/`: `cargo xtask plugins` rebuilds it, `cargo xtask check` checks it.

mod lock;
mod sources;

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result, bail, ensure};
use lock::{Entry, Lock};
use rase_core::Digest;
use sources::Guest;

/// Needs no WASI, so the components import nothing but this project's own interfaces.
const TARGET: &str = "wasm32-unknown-unknown";

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("no workspace root")?;
    match std::env::args().nth(1).as_deref() {
        Some("plugins") => build(root),
        Some("check") => {
            let count = lock::check(root)?;
            println!("{count} components match plugins/plugins.lock and their sources");
            Ok(())
        }
        _ => bail!("usage: cargo xtask plugins | check"),
    }
}

fn build(root: &Path) -> Result<()> {
    let guests = sources::guests(root)?;
    let target_dir = root.join("target/guests");
    let cargo_home = env!("CARGO_HOME");
    let status = Command::new(env!("CARGO"))
        .current_dir(root)
        .args(["build", "--profile", "guest", "--target", TARGET, "--target-dir"])
        .arg(&target_dir)
        .args(guests.iter().flat_map(|guest| ["--package", &guest.package]))
        // Panic messages name source files, and the builder's folders must not be in them.
        .env("CARGO_ENCODED_RUSTFLAGS", remap_flags(Path::new(cargo_home)))
        .status()?;
    ensure!(status.success(), "the build failed; it needs `rustup target add {TARGET}`");

    fs::create_dir_all(root.join("plugins"))?;
    let mut components = Vec::new();
    for Guest { file, package, source_hash } in guests {
        let module =
            target_dir.join(TARGET).join("guest").join(package.replace('-', "_") + ".wasm");
        let mut encoder = wit_component::ComponentEncoder::default().validate(true);
        encoder = encoder.module(&fs::read(&module)?)?;
        let bytes = encoder.encode()?;
        fs::write(root.join("plugins").join(&file), &bytes)?;
        println!("plugins/{file}: {} KiB", bytes.len() / 1024);
        components.push(Entry { file, digest: Digest::of_bytes(bytes), source_hash });
    }
    let rustc = Command::new("rustc").arg("--version").output()?.stdout;
    let toolchain = String::from_utf8(rustc)?.trim().to_owned();
    Lock { format_version: 1, toolchain, target: TARGET.to_owned(), components }.write(root)
}

fn remap_flags(cargo_home: &Path) -> String {
    let registries = fs::read_dir(cargo_home.join("registry/src")).into_iter().flatten().flatten();
    let flags =
        registries.map(|dir| format!("--remap-path-prefix={}=crates", dir.path().display()));
    flags.collect::<Vec<_>>().join("\x1f")
}
