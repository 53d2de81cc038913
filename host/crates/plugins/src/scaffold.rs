//! Writes the source of a new component. It includes a copy of the SDK, so it builds on its own.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rase_sandbox::World;
use toml::Table;

use crate::error::{PluginError, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A task on which a skill evolves.
    Task,
    /// A task on which a program evolves.
    ProgramTask,
    /// A task of several turns, with tools.
    Environment,
    Improver,
    /// A skill module.
    Skill,
    /// A Python function that scores the user's rows, and needs no build.
    Scorer,
}

macro_rules! source {
    ($path:literal) => {
        include_str!(concat!("../../../../", $path))
    };
}

macro_rules! copies {
    ($from:literal => $to:literal: $($name:literal),+) => {
        [$((concat!($to, $name), include_str!(concat!("../../../../", $from, $name)))),+]
    };
}

/// The paths are relative to a task's folder, which is also where Python imports from.
pub(crate) const PYTHON_SDK: [(&str, &str); 7] = copies!("sdk/python/rase_sdk/" => "rase_sdk/":
    "__init__.py", "environment.py", "exec.py", "judge.py", "modules.py", "probe.py", "py.typed");
pub(crate) const PYTHON_BRIDGES: [(&str, &str); 6] = copies!("sdk/python/" => "":
    "rase_bridge.py", "rase_environment.py", "rase_improver.py", "rase_module.py", "rase_skill.py", "rase_task.py");
const RUST_SDK: [(&str, &str); 14] = copies!("sdk/rust/" => "rase/sdk/rust/":
    "Cargo.toml", "src/environment.rs", "src/environment/export.rs",
    "src/exec.rs", "src/export.rs", "src/improver.rs", "src/info.rs", "src/judge.rs", "src/lib.rs",
    "src/model.rs", "src/probe.rs", "src/skill.rs", "src/source.rs", "src/verdict.rs");
const WIT: [(&str, &str); 9] = copies!("wit/" => "rase/wit/":
    "environment.wit", "exec.wit", "improver.wit", "judge.wit", "model.wit", "plugin.wit", "probe.wit",
    "scientific.wit", "skill.wit");

/// Writes a new component's source into `folder`, whose name is the component's id. Returns the
/// file that the author should edit.
pub fn create(folder: &Path, language: Language, kind: Kind) -> Result<PathBuf> {
    let name = component_name(folder)?;
    if !rase_report::export::is_skill_name(&name) || !name.starts_with(char::is_alphabetic) {
        return Err(PluginError::input(format!(
            "`{name}` cannot name a component. Use a-z, 0-9 and single hyphens, start with a \
             letter, and keep to 64"
        )));
    }
    if (language, kind) == (Language::Rust, Kind::Scorer) {
        return Err(PluginError::input(
            "the scorer's template is Python. Give `--lang python`, or in Rust start from `--kind task`",
        ));
    }
    let files = files(&name, language, kind);
    if let Some(taken) = files.iter().map(|(path, _)| folder.join(path)).find(|path| path.exists())
    {
        return Err(PluginError::input(format!("{} exists. Choose another name", taken.display())));
    }
    for (path, text) in &files {
        rase_record::replace_file(&folder.join(path), text)?;
    }
    let (main_file, _) = files[0];
    Ok(folder.join(main_file))
}

/// The folder's name, with hyphens for underscores, as in a task's id.
pub(crate) fn component_name(folder: &Path) -> Result<String> {
    let absolute = fs::canonicalize(folder).or_else(|_| std::path::absolute(folder));
    let absolute = absolute.map_err(PluginError::input)?;
    Ok(absolute.file_name().unwrap_or_default().to_string_lossy().replace('_', "-"))
}

/// Returns the path and text of each file. The first is the one to edit.
fn files(name: &str, language: Language, kind: Kind) -> Vec<(&'static str, String)> {
    let capitalised =
        |word: &str| word[..word.len().min(1)].to_uppercase() + word.get(1..).unwrap_or_default();
    // The suffix keeps the class's name apart from the SDK's own names.
    let (suffix, world) = match kind {
        Kind::Task | Kind::ProgramTask | Kind::Environment => ("Task", World::Task),
        Kind::Scorer => {
            return templates(language, kind).map(|(path, text)| (path, text.into())).into();
        }
        Kind::Improver => ("Improver", World::Improver),
        Kind::Skill => ("Module", World::Skill),
    };
    let class = name.split('-').map(capitalised).collect::<String>() + suffix;
    let own = templates(language, kind);
    let (sdk, test, ignored, copied) = match language {
        Language::Rust => {
            ("`rase/`", "cargo test", "/target\n/results\n", [RUST_SDK.as_slice(), &WIT].concat())
        }
        Language::Python => (
            "`rase_sdk/`",
            "python3 -m unittest",
            "__pycache__\n/.venv\n/results\n",
            PYTHON_SDK.to_vec(),
        ),
    };
    let readme =
        source!("sdk/templates/README.md.in").replace("SOURCE", own[0].0).replace("`SDK`", sdk);
    let readme = readme.replace("TEST", test).replace("FLAG", world.flag());
    let named = |(path, text): (&'static str, &str)| {
        let text =
            text.replace("OneFaultAtATime", "MyTask").replace("one-fault-at-a-time", "my-task");
        let settings = if path == "Cargo.toml" { sdk_settings() } else { String::new() };
        (path, text.replace("MyTask", &class).replace("my-task", name) + &settings)
    };
    let own = own.into_iter().chain([("README.md", readme.as_str()), (".gitignore", ignored)]);
    own.map(named).chain(copied.into_iter().map(|(path, text)| (path, text.to_owned()))).collect()
}

fn templates(language: Language, kind: Kind) -> [(&'static str, &'static str); 2] {
    let rust =
        |source| [("src/lib.rs", source), ("Cargo.toml", source!("sdk/templates/Cargo.toml.in"))];
    match (language, kind) {
        (Language::Rust, Kind::Task) => rust(source!("sdk/templates/rust-task/lib.rs")),
        (Language::Rust, Kind::ProgramTask) => {
            rust(source!("sdk/templates/rust-program-task/lib.rs"))
        }
        (Language::Rust, Kind::Environment) => {
            rust(source!("sdk/templates/rust-environment/lib.rs"))
        }
        (Language::Rust, Kind::Improver) => {
            rust(source!("tasks-wasm/one-fault-at-a-time/src/lib.rs"))
        }
        (Language::Rust, Kind::Skill) => rust(source!("sdk/templates/rust-skill/lib.rs")),
        (_, Kind::Scorer) => {
            copies!("sdk/templates/python-scorer/" => "": "metric.py", "test_metric.py")
        }
        (_, Kind::Task) => copies!("sdk/templates/python-task/" => "": "task.py", "test_task.py"),
        (_, Kind::ProgramTask) => {
            copies!("sdk/templates/python-program-task/" => "": "task.py", "test_task.py")
        }
        (_, Kind::Environment) => {
            copies!("sdk/templates/python-environment/" => "": "task.py", "test_task.py")
        }
        (_, Kind::Improver) => {
            copies!("sdk/templates/python-improver/" => "": "improver.py", "test_improver.py")
        }
        (_, Kind::Skill) => {
            copies!("sdk/templates/python-skill/" => "": "skill.py", "test_skill.py")
        }
    }
}

/// What the SDK's manifest inherits from this project's workspace.
fn sdk_settings() -> String {
    let parse = |text: &str| text.parse::<Table>().expect("Cargo has read this manifest");
    let (ours, sdk) = (parse(source!("Cargo.toml")), parse(RUST_SDK[0].1));
    let mut dependencies =
        ours["workspace"]["dependencies"].as_table().cloned().unwrap_or_default();
    dependencies.retain(|name, _| sdk["dependencies"].get(name).is_some());
    let line = |(name, value): (&String, &toml::Value)| format!("{name} = {value}\n");
    let package = ours["workspace"]["package"].as_table().into_iter().flatten();
    format!(
        "[workspace.package]\n{}\n[workspace.dependencies]\n{}\n[workspace.lints]\n",
        String::from_iter(package.map(line)),
        String::from_iter(dependencies.iter().map(line))
    )
}
