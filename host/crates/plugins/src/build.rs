//! Builds an author's folder into a component. A build runs that folder's code outside the sandbox.

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::Stdio,
};

use rase_data::InputError;
use rase_sandbox::{
    World,
    python::{BuildDir, BuildError, Builder},
};
use serde_json::Value;
use tokio::process::Command;

use crate::{
    Environment,
    error::{PluginError, Result},
    outline,
    scaffold::{PYTHON_BRIDGES, PYTHON_SDK, component_name},
};

/// Rust targets, in order of preference. The second gives a core module, which is then wrapped.
const TARGETS: [&str; 2] = ["wasm32-wasip2", "wasm32-unknown-unknown"];

/// The name of each kind of Python module, and the items of its world besides the capabilities.
const PYTHON_WORLDS: [(&str, &str); 3] = [
    ("task", "export catalog; export generator; export evaluator; export self-check;"),
    ("improver", "import model; export proposer;"),
    ("skill", "import model; export solver;"),
];

pub struct Built {
    pub file: PathBuf,
    pub bytes: usize,
    pub world: World,
}

/// Builds `folder`, and writes the component into it, under the folder's name.
pub async fn build(environment: &Environment, folder: &Path, offline: bool) -> Result<Built> {
    let file = folder.join(format!("{}.wasm", component_name(folder)?));
    let offline = offline || environment.policy.forbids_downloads();
    let bytes = compile(environment, folder, offline).await?;
    rase_record::replace_file(&file, &bytes)?;
    Ok(Built { file, bytes: bytes.len(), world: outline::world_of(&bytes).unwrap_or(World::Task) })
}

async fn compile(environment: &Environment, folder: &Path, offline: bool) -> Result<Vec<u8>> {
    if folder.join("Cargo.toml").is_file() {
        rust(folder, offline).await
    } else if let Some(world) =
        PYTHON_WORLDS.into_iter().find(|(name, _)| folder.join(format!("{name}.py")).is_file())
    {
        python(environment, folder, world, offline).await
    } else {
        Err(PluginError::input(format!(
            "{} has no Cargo.toml, task.py, improver.py or skill.py. Start one with `rase-host plugin new`",
            folder.display()
        )))
    }
}

async fn rust(folder: &Path, offline: bool) -> Result<Vec<u8>> {
    let target = installed_target(folder).await?;
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--lib", "--message-format=json-render-diagnostics"]);
    cargo.args(["--target", target]).args(offline.then_some("--offline")).current_dir(folder);
    let child = cargo.stdout(Stdio::piped()).kill_on_drop(true).spawn().map_err(no_rust)?;
    let output = child.wait_with_output().await.map_err(PluginError::failed)?;
    if !output.status.success() {
        return Err(PluginError::failed("it does not compile. Fix what cargo reports above"));
    }
    let messages =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().flatten();
    let files = messages
        .flat_map(|message| serde_json::from_value::<Vec<PathBuf>>(message["filenames"].clone()))
        .flatten();
    let built = files.filter(|file| file.extension().is_some_and(|kind| kind == "wasm")).last();
    let built = built.ok_or_else(|| {
        PluginError::input(
            r#"cargo built no .wasm file. Put `crate-type = ["cdylib"]` under [lib]"#,
        )
    })?;
    let bytes = fs::read(built).map_err(PluginError::failed)?;
    if target == TARGETS[0] {
        return Ok(bytes);
    }
    let encoder = wit_component::ComponentEncoder::default().validate(true).module(&bytes);
    encoder.and_then(|mut encoder| encoder.encode()).map_err(|error| {
        PluginError::failed(format!(
            "the module cannot be made a component ({error:#}). Try `rustup target add {}`",
            TARGETS[0]
        ))
    })
}

fn no_rust(error: io::Error) -> PluginError {
    PluginError::input(format!(
        "Rust cannot be run ({error}). Install it with `curl https://sh.rustup.rs -sSf | sh`, and \
         then `rustup target add {}`",
        TARGETS[0]
    ))
}

/// The first of the usable Rust targets that is installed for `folder`'s toolchain.
pub async fn installed_target(folder: &Path) -> Result<&'static str> {
    for target in TARGETS {
        let mut rustc = Command::new("rustc");
        rustc.args(["--print", "target-libdir", "--target", target]).current_dir(folder);
        let output = rustc.output().await.map_err(no_rust)?;
        if Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir() {
            return Ok(target);
        }
    }
    Err(PluginError::input(format!(
        "Rust has no WebAssembly target. Install it with `rustup target add {}`",
        TARGETS[0]
    )))
}

async fn python(
    environment: &Environment,
    folder: &Path,
    (name, items): (&str, &str),
    offline: bool,
) -> Result<Vec<u8>> {
    let unusable = |error: BuildError| match error {
        BuildError::Failed(output) => {
            PluginError::failed(format!("it cannot be built:\n{}", author_traceback(&output)))
        }
        error => PluginError::input(format!("it cannot be built: {error}")),
    };
    let builder = Builder::new(&environment.cache.require()?.join("python"));
    let lock = builder.lock().await.map_err(unusable)?;
    if !builder.has_tool() {
        if offline {
            return Err(PluginError::input(
                "downloads are off, and a build needs componentize-py. Build once with them on",
            ));
        }
        environment.notify("Downloading componentize-py with pip, once.");
        builder.install_tool().await.map_err(unusable)?;
    }
    drop(lock);
    environment.notify("Building the component, which takes about half a minute.");
    let sources = python_files(folder)
        .map_err(|error| InputError::unreadable(folder, &error, "the folder"))?;
    // A component asks only for what it uses.
    let is_used = |name: &&str| {
        let is_named = |line: &str| {
            line.starts_with("from rase_sdk import") && line.contains(&format!(" {name}"))
        };
        sources
            .iter()
            .any(|text| text.contains(&format!("rase_sdk.{name}")) || text.lines().any(is_named))
    };
    let used = ["exec", "judge", "probe"].into_iter().filter(is_used);
    let imports: String = used.map(|name| format!("import {name}; ")).collect();
    let (name, items) = match name == "task" && is_used(&"environment") {
        true => ("environment", format!("{items} export environment;")),
        false => (name, items.to_owned()),
    };
    let world =
        format!("package rase:plugin@1.0.0;\nworld authored {{ import log; {imports}{items} }}");
    let build = async {
        let build_dir = BuildDir::open(&builder)?;
        build_dir.write("wit/authored.wit", &world)?;
        // The runtime's own sources lack these, as any change to them forces users to rebuild it.
        build_dir.write("wit/environment.wit", include_str!("../../../../wit/environment.wit"))?;
        build_dir.write("wit/probe.wit", include_str!("../../../../wit/probe.wit"))?;
        PYTHON_SDK
            .iter()
            .chain(&PYTHON_BRIDGES)
            .try_for_each(|(name, text)| build_dir.write(&format!("app/{name}"), text))?;
        Ok(fs::read(
            build_dir.componentize("authored", &format!("rase_{name}"), Some(folder)).await?,
        )?)
    };
    build.await.map_err(unusable)
}

/// Reads the author's own modules, in the folder and in its packages.
fn python_files(folder: &Path) -> io::Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|kind| kind == "py") {
            texts.push(String::from_utf8_lossy(&fs::read(path)?).into_owned());
        } else if path.join("__init__.py").is_file()
            && !path.ends_with("rase_sdk")
            && !path.is_symlink()
        {
            texts.extend(python_files(&path)?);
        }
    }
    Ok(texts)
}

/// Cuts the builder's output down to the traceback, starting at its first frame in the author's
/// folder. The builder mounts that folder as `/1`.
fn author_traceback(output: &str) -> String {
    // The builder's own traceback comes first.
    let lines =
        Vec::from_iter(output[output.rfind("Traceback (").unwrap_or(output.len())..].lines());
    let end = lines
        .iter()
        .skip(1)
        .position(|line| !line.starts_with(' '))
        .map_or(lines.len(), |at| at + 2);
    let start = lines[..end]
        .iter()
        .position(|line| line.starts_with("  File \"/1/"))
        .unwrap_or(end.saturating_sub(1));
    let part = lines[start..end].join("\n").replace("File \"/1/", "File \"");
    if part.is_empty() { rase_core::text::clip(output, 2000) } else { part }
}
