//! Building the runtime on first use, with a pinned and hash-checked `componentize-py`.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::Stdio,
};

use rase_core::{Digest, text::clip};
use tokio::process::Command;

use crate::cache::make_private;

const SOURCES: [(&str, &str); 7] = [
    ("builder.txt", include_str!("../../python/builder.txt")),
    ("app/rase_heap.py", include_str!("../../python/rase_heap.py")),
    ("app/rase_plain.py", include_str!("../../python/rase_plain.py")),
    ("app/rase_runtime.py", include_str!("../../python/rase_runtime.py")),
    ("app/rase_stdlib.py", include_str!("../../python/rase_stdlib.py")),
    ("wit/exec.wit", include_str!("../../../../../wit/exec.wit")),
    ("wit/plugin.wit", include_str!("../../../../../wit/plugin.wit")),
];

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("`python3` cannot be run ({0}). Install Python 3.9 or later, with pip")]
    NoPython(io::Error),
    #[error(
        "pip could not install componentize-py ({0}). Check that pip is there and reaches its index"
    )]
    NoBuilder(String),
    #[error("componentize-py failed ({0})")]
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
    /// Named after the sources, so that a change to them makes a new runtime.
    folder: PathBuf,
}

impl Builder {
    pub fn new(cache: &Path) -> Self {
        Self { folder: cache.join(Digest::of(&SOURCES).short()) }
    }

    /// Call it with the [`lock`](Self::lock) held.
    pub fn built(&self) -> Option<RuntimeFile> {
        let digest = fs::read_to_string(self.folder.join("digest")).ok()?.parse().ok()?;
        let path = self.folder.join("python-runtime.wasm");
        path.is_file().then_some(RuntimeFile { path, digest })
    }

    /// Waits for any other process that is building or compiling the runtime. Hold the result
    /// while doing either.
    pub async fn lock(&self) -> Result<fs::File, BuildError> {
        make_private(&self.folder)?;
        let file = fs::File::create(self.folder.join("lock"))?;
        let locked = tokio::task::spawn_blocking(move || file.lock().map(|()| file));
        Ok(locked.await.map_err(io::Error::other)??)
    }

    /// Nothing is kept of a build that fails or is interrupted.
    pub async fn build(&self) -> Result<RuntimeFile, BuildError> {
        let workshop = tempfile::tempdir_in(std::path::absolute(&self.folder)?)?;
        let work = workshop.path();
        // The builder would otherwise look at this machine's own packages.
        for folder in ["app", "wit", "no-packages/lib/site-packages"] {
            fs::create_dir_all(work.join(folder))?;
        }
        for (name, text) in SOURCES {
            fs::write(work.join(name), text)?;
        }
        let mut pip = Command::new("python3");
        pip.args(
            "-m pip install --quiet --no-input --no-deps --retries 2 --only-binary :all:"
                .split(' '),
        );
        pip.args("--require-hashes --requirement builder.txt --target tool".split(' '));
        pip.envs([
            ("PIP_REQUIRE_VIRTUALENV", "0"),
            ("PIP_USER", "0"),
            ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
        ]);
        run(pip, work).await?.map_err(BuildError::NoBuilder)?;

        let mut tool = Command::new("python3");
        tool.args(["-S", "-c", "import componentize_py; componentize_py.script()"]);
        tool.args("-d wit -w runtime componentize -p app rase_runtime -o built.wasm".split(' '));
        tool.env("PYTHONPATH", work.join("tool")).env("VIRTUAL_ENV", work.join("no-packages"));
        run(tool, work).await?.map_err(BuildError::Failed)?;

        // The digest is named last, and says that the rest is there.
        let (path, named) = (self.folder.join("python-runtime.wasm"), work.join("digest"));
        let RuntimeFile { digest, path: built } = RuntimeFile::at(&work.join("built.wasm"))?;
        fs::File::open(&built)?.sync_data()?;
        fs::rename(built, &path)?;
        write!(fs::File::create(&named)?, "{digest}")?;
        fs::rename(named, self.folder.join("digest"))?;
        Ok(RuntimeFile { path, digest })
    }
}

/// The inner error is the command's last words.
async fn run(mut command: Command, folder: &Path) -> Result<Result<(), String>, BuildError> {
    command.current_dir(folder).stdin(Stdio::null()).kill_on_drop(true);
    let output = command.output().await.map_err(BuildError::NoPython)?;
    let said = String::from_utf8_lossy(&output.stderr);
    let last = said.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it said nothing");
    Ok(if output.status.success() { Ok(()) } else { Err(clip(last.trim(), 300)) })
}
