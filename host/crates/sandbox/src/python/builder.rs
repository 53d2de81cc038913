//! Builds the Python runtime on first use, and tasks written in Python, with a pinned and
//! hash-checked `componentize-py`.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf, absolute},
    process::Stdio,
};

use rase_core::{Digest, text::clip};
use tokio::process::Command;

use crate::cache::make_private;

const SOURCES: [(&str, &str); 12] = [
    ("builder.txt", include_str!("../../python/builder.txt")),
    ("app/rase_heap.py", include_str!("../../python/rase_heap.py")),
    ("app/rase_model.py", include_str!("../../python/rase_model.py")),
    ("app/rase_plain.py", include_str!("../../python/rase_plain.py")),
    ("app/rase_runtime.py", include_str!("../../python/rase_runtime.py")),
    ("app/rase_stdlib.py", include_str!("../../python/rase_stdlib.py")),
    ("wit/exec.wit", include_str!("../../../../../wit/exec.wit")),
    ("wit/improver.wit", include_str!("../../../../../wit/improver.wit")),
    ("wit/judge.wit", include_str!("../../../../../wit/judge.wit")),
    ("wit/model.wit", include_str!("../../../../../wit/model.wit")),
    ("wit/plugin.wit", include_str!("../../../../../wit/plugin.wit")),
    ("wit/skill.wit", include_str!("../../../../../wit/skill.wit")),
];

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error(
        "`python3` cannot be run ({0}). Install 3.9 or later, as with `apt install python3-pip`"
    )]
    NoPython(io::Error),
    #[error(
        "pip could not install componentize-py ({0}). Check that pip is there and reaches its index"
    )]
    NoBuilder(String),
    /// The build failed. This holds the tool's whole standard error.
    #[error("componentize-py failed ({})", last_line(.0))]
    Failed(String),
    #[error("its folder cannot be used ({0}). Set RASE_CACHE_DIR to one of your own")]
    Folder(#[from] io::Error),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RuntimeFile {
    pub path: PathBuf,
    pub digest: Digest,
}

impl RuntimeFile {
    pub fn at(path: &Path) -> io::Result<Self> {
        Ok(Self { path: path.to_owned(), digest: Digest::of_reader(fs::File::open(path)?)? })
    }
}

pub struct Builder {
    /// The runtime's folder. It is named by the hash of the sources, so that a change to them makes
    /// a new runtime.
    folder: PathBuf,
    tool: PathBuf,
}

impl Builder {
    pub fn new(cache: &Path) -> Self {
        Self {
            folder: cache.join(Digest::of(&SOURCES).short()),
            tool: cache.join(format!("tool-{}", Digest::of(&SOURCES[0]).short())),
        }
    }

    /// Returns the runtime if it is already built. Call it with the [`lock`](Self::lock) held.
    pub fn built(&self) -> Option<RuntimeFile> {
        let digest = fs::read_to_string(self.folder.join("digest")).ok()?.parse().ok()?;
        let path = self.folder.join("python-runtime.wasm");
        path.is_file().then_some(RuntimeFile { path, digest })
    }

    /// Waits for any other process that is building or compiling the runtime. Hold the result
    /// while doing either.
    pub async fn lock(&self) -> Result<fs::File, BuildError> {
        lock(&self.folder).await
    }

    pub fn has_tool(&self) -> bool {
        self.tool.is_dir()
    }

    /// Installs `componentize-py` with pip. Call it with the [`lock`](Self::lock) held.
    pub async fn install_tool(&self) -> Result<(), BuildError> {
        let build_dir = BuildDir::open(self)?;
        fs::create_dir(build_dir.path().join("tool"))?;
        let pip = pip("install --requirement builder.txt --target tool");
        run(pip, build_dir.path())
            .await?
            .map_err(|stderr| BuildError::NoBuilder(last_line(&stderr)))?;
        Ok(fs::rename(build_dir.path().join("tool"), &self.tool)?)
    }

    /// Builds the runtime. Nothing is kept of a build that fails or is interrupted.
    pub async fn build(&self) -> Result<RuntimeFile, BuildError> {
        if !self.has_tool() {
            self.install_tool().await?;
        }
        let build_dir = BuildDir::open(self)?;
        let built = build_dir.componentize("runtime", "rase_runtime", None).await?;

        // The digest file is renamed into place last, so it marks a complete build.
        let (path, digest_file) =
            (self.folder.join("python-runtime.wasm"), build_dir.path().join("digest"));
        let RuntimeFile { digest, path: built } = RuntimeFile::at(&built)?;
        fs::File::open(&built)?.sync_data()?;
        fs::rename(built, &path)?;
        write!(fs::File::create(&digest_file)?, "{digest}")?;
        fs::rename(digest_file, self.folder.join("digest"))?;
        Ok(RuntimeFile { path, digest })
    }
}

/// A temporary folder with the WIT in `wit/`, and this crate's modules in `app/`.
pub struct BuildDir {
    folder: tempfile::TempDir,
    tool: PathBuf,
}

impl BuildDir {
    pub fn open(builder: &Builder) -> io::Result<Self> {
        let folder = tempfile::tempdir_in(absolute(&builder.folder)?)?;
        let build_dir = Self { folder, tool: absolute(&builder.tool)? };
        SOURCES.iter().try_for_each(|(name, text)| build_dir.write(name, text))?;
        Ok(build_dir)
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, text: &str) -> io::Result<()> {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(self.path()))?;
        fs::write(path, text)
    }

    /// Builds `module` into a component of `world`. Python imports from `app/`, then from
    /// `source_dir` and the packages in its `.venv`.
    pub async fn componentize(
        &self,
        world: &str,
        module: &str,
        source_dir: Option<&Path>,
    ) -> Result<PathBuf, BuildError> {
        // The tool would otherwise look at this machine's own packages.
        let no_packages = self.path().join("no-packages");
        fs::create_dir_all(no_packages.join("lib/site-packages"))?;
        let source_dir = source_dir.map(absolute).transpose()?;
        let packages =
            source_dir.as_ref().map(|folder| folder.join(".venv")).filter(|venv| venv.is_dir());
        let mut tool = Command::new("python3");
        tool.args(["-S", "-c", "import componentize_py; componentize_py.script()"]);
        tool.args(["-d", "wit", "-w", world, "componentize", "-p", "app"]);
        tool.args(source_dir.iter().flat_map(|folder| [Path::new("-p"), folder]));
        tool.args([module, "-o", "built.wasm"]);
        // A backtrace would bury the line that says what failed.
        tool.env("RUST_BACKTRACE", "0");
        tool.env("PYTHONPATH", &self.tool).env("VIRTUAL_ENV", packages.unwrap_or(no_packages));
        run(tool, self.path()).await?.map_err(BuildError::Failed)?;
        Ok(self.path().join("built.wasm"))
    }
}

/// Creates a private `folder`, and waits for its lock.
pub(super) async fn lock(folder: &Path) -> Result<fs::File, BuildError> {
    make_private(folder)?;
    let file = fs::File::create(folder.join("lock"))?;
    let locked = tokio::task::spawn_blocking(move || file.lock().map(|()| file));
    Ok(locked.await.map_err(io::Error::other)??)
}

/// A pip command that takes only wheels whose hashes are pinned, and none of their dependencies.
pub(super) fn pip(arguments: &str) -> Command {
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip"]).args(arguments.split(' '));
    pip.args(
        "--quiet --no-input --no-deps --retries 2 --only-binary :all: --require-hashes".split(' '),
    );
    pip.envs([
        ("PIP_REQUIRE_VIRTUALENV", "0"),
        ("PIP_USER", "0"),
        ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ]);
    pip
}

/// Runs `command` in `folder`. The inner error is the standard error of a command that failed.
pub(super) async fn run(
    mut command: Command,
    folder: &Path,
) -> Result<Result<(), String>, BuildError> {
    command.current_dir(folder).stdin(Stdio::null()).kill_on_drop(true);
    let output = command.output().await.map_err(BuildError::NoPython)?;
    Ok(if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into_owned())
    })
}

pub(super) fn last_line(stderr: &str) -> String {
    clip(
        stderr.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it said nothing").trim(),
        300,
    )
}
