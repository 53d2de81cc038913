pub mod chromium;
pub mod component;
pub mod server;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::OnceLock,
    thread::sleep,
    time::Duration,
};

use rase_record::{Event, read_journal};
use rase_sandbox::{
    Compiler, Limits, LoadError, Sandbox, WasmTask,
    python::{Builder, Python, RuntimeFile, Wheel},
};
use serde_json::Value;
use tempfile::TempDir;

pub const PLUGINS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../plugins");
pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
/// It never holds the Python runtime, so a test that needs one must say so.
pub const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");
pub const PYTHON_CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/python-cache");

/// The first caller has the binary build it, as a user's first run would, with the caller's pip.
pub fn python_runtime() -> &'static RuntimeFile {
    static BUILT: OnceLock<RuntimeFile> = OnceLock::new();
    BUILT.get_or_init(|| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rase-host"));
        command
            .args(["exec", "/dev/null"])
            .env("RASE_CACHE_DIR", PYTHON_CACHE)
            .env_remove("RASE_PYTHON_RUNTIME");
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", stderr(&output));
        Builder::new(&Path::new(PYTHON_CACHE).join("python")).built().unwrap()
    })
}

/// The first caller has the binary download and compile the scientific runtime.
fn scientific_cache() -> &'static str {
    const SCIENTIFIC_CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/scientific-cache");
    static INSTALLED: OnceLock<()> = OnceLock::new();
    INSTALLED.get_or_init(|| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rase-host"));
        command.args(["exec", "/dev/null", "--runtime", "scientific"]);
        let output = command.env("RASE_CACHE_DIR", SCIENTIFIC_CACHE).output().unwrap();
        assert!(output.status.success(), "{}", stderr(&output));
    });
    SCIENTIFIC_CACHE
}

/// `just test-scientific` runs the tests of containment again, on the other runtime.
pub fn tests_scientific_runtime() -> bool {
    std::env::var_os("TEST_RUNTIME").is_some_and(|name| name == "scientific")
}

pub async fn scientific_sandbox(limits: Limits) -> (Sandbox, Python) {
    let cache = Path::new(scientific_cache());
    let sandbox = Sandbox::new(limits, Some(&cache.join("components")));
    let compiler = Compiler { program: PathBuf::new(), subcommand: "", time: Duration::ZERO };
    let python =
        sandbox.load_scientific_python(&Wheel::new(&cache.join("python")), &compiler, |_| ()).await;
    (sandbox, python.unwrap())
}

pub async fn sandbox(limits: Limits) -> (Sandbox, Python) {
    if tests_scientific_runtime() {
        return scientific_sandbox(limits).await;
    }
    let sandbox = Sandbox::new(limits, Some(&Path::new(PYTHON_CACHE).join("components")));
    let python = sandbox.load_python(python_runtime(), || ()).await.unwrap();
    (sandbox, python)
}

/// The tasks in `plugins/` that a model answers and code scores.
pub async fn shipped(limits: Limits) -> Vec<WasmTask> {
    let (sandbox, _) = sandbox(limits).await;
    let mut tasks = Vec::new();
    for path in fs::read_dir(PLUGINS).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|extension| extension == "wasm") {
            match sandbox.load(&fs::read(path).unwrap(), None).await {
                Err(LoadError::OtherWorld { .. }) => {}
                loaded => tasks.extend(loaded.unwrap()),
            }
        }
    }
    tasks.retain(|task| {
        let info = task.info();
        info.kind == rase_core::ArtifactKind::Skill
            && info.max_turns.is_none()
            && !task.needs_scientific()
            && !task.judge_use().marks
    });
    tasks
}

/// An empty working folder, and the binary with nothing of the caller's environment.
pub struct Desktop {
    folder: TempDir,
    cache: &'static str,
    /// Whether each command that takes `--runtime` is given the scientific one.
    pub adds_runtime_flag: bool,
}

impl Desktop {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), cache: CACHE, adds_runtime_flag: false }
    }

    pub fn with_python() -> Self {
        if tests_scientific_runtime() {
            Self::with_scientific_python()
        } else {
            Self::with_default_python()
        }
    }

    pub fn with_scientific_python() -> Self {
        Self { cache: scientific_cache(), adds_runtime_flag: true, ..Self::new() }
    }

    /// The first call on a machine builds the runtime, which takes about a minute.
    pub fn with_default_python() -> Self {
        python_runtime();
        Self { cache: PYTHON_CACHE, ..Self::new() }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path().join(name), contents).unwrap();
        self
    }

    /// The arguments are parted by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rase-host"));
        command.current_dir(self.path()).env_clear().env("RASE_CACHE_DIR", self.cache);
        // Without Python on the path, no test can build the runtime unnoticed.
        command.env("PATH", self.path());
        command.args(arguments.split_whitespace().map(|word| word.replace("$PLUGINS", PLUGINS)));
        let takes_runtime =
            ["exec ", "score ", "eval ", "run "].iter().any(|name| arguments.starts_with(name));
        if self.adds_runtime_flag && takes_runtime {
            command.args(["--runtime", "scientific"]);
        }
        command
    }

    pub fn run(&self, arguments: &str) -> Finished {
        self.finish(self.command(&format!("run {arguments}")))
    }

    /// `command` is `resume` or `verify`, with its flags.
    pub fn on_latest(&self, command: &str) -> Command {
        let mut command = self.command(command);
        command.arg(self.latest_run().strip_prefix(self.path()).unwrap());
        command
    }

    pub fn resume(&self, flags: &str) -> Finished {
        self.finish(self.on_latest(&format!("resume {flags}")))
    }

    pub fn verify(&self) -> Value {
        let verified = self.finish(self.on_latest("verify --json"));
        serde_json::from_str(&verified.stdout).unwrap()
    }

    /// Cuts the latest run's journal as a kill would, late in its search, and has it end the same.
    pub fn assert_resumes(&self, run: &Finished) {
        let (whole, journal) = (run.essence(), run.text("journal.jsonl"));
        let cut = journal.find(r#""search-ended""#).unwrap() * 4 / 5;
        fs::write(run.folder.join("journal.jsonl"), &journal.as_bytes()[..cut]).unwrap();
        fs::write(run.folder.join("sealed/journal.jsonl"), "").unwrap();
        assert!(self.resume("").essence() == whole, "{}", run.stderr);
    }

    pub fn assert_resumes_and_verifies(&self, run: &Finished) {
        self.assert_resumes(run);
        assert_eq!(self.verify()["left_out"], serde_json::json!([]));
    }

    /// Of a command that must succeed.
    pub fn stdout(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", stderr(&output));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.stdout(arguments)).unwrap()
    }

    pub fn finish(&self, mut command: Command) -> Finished {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", stderr(&output));
        let stdout = String::from_utf8(output.stdout.clone()).unwrap();
        Finished { folder: self.latest_run(), stdout, stderr: stderr(&output) }
    }

    pub fn latest_run(&self) -> PathBuf {
        self.any_run().unwrap()
    }

    pub fn any_run(&self) -> Option<PathBuf> {
        let entries = fs::read_dir(self.path().join("results")).ok()?.map(Result::unwrap);
        let paths = Vec::from_iter(entries.map(|entry| entry.path()));
        let latest = |kind: &str| {
            let is_of_kind =
                |path: &&PathBuf| path.file_name().unwrap().to_string_lossy().starts_with(kind);
            paths.iter().filter(is_of_kind).max().cloned()
        };
        latest("run_").or_else(|| latest("eval_"))
    }
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8(output.stderr.clone()).unwrap()
}

/// What a command said, having ended with `status`.
pub fn failure(mut command: Command, status: i32) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{}", stderr(&output));
    stderr(&output)
}

pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    (0..60_000)
        .find_map(|_| look().or_else(|| (sleep(Duration::from_millis(2)), None).1))
        .expect("it never happened")
}

pub fn copy_folder(from: &Path, to: &Path) {
    assert!(Command::new("cp").arg("-R").args([from, to]).status().unwrap().success());
}

/// Every file under `folder` as text, but for those in a folder named `except`.
pub fn text_under(folder: &Path, except: &str) -> String {
    let read = |entry: std::io::Result<fs::DirEntry>| match entry.unwrap().path() {
        path if path.ends_with(except) => String::new(),
        path if path.is_dir() => text_under(&path, except),
        path => String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned(),
    };
    fs::read_dir(folder).unwrap().map(read).collect()
}

pub fn dry_run(arguments: &str) -> (Desktop, Finished) {
    let desktop = Desktop::new();
    let run = desktop.run(&format!("--dry-run {arguments}"));
    (desktop, run)
}

pub fn dry_run_with_python(arguments: &str) -> (Desktop, Finished) {
    let desktop = Desktop::with_python();
    let run = desktop.run(&format!("--dry-run {arguments}"));
    (desktop, run)
}

/// Sums, as JSON Lines. Each question holds its own number, as a marker.
pub fn sums(count: usize) -> String {
    let row =
        |n: usize| format!("{{\"question\": \"Row-{n}: {n} + 7?\", \"answer\": {}}}\n", n + 7);
    (0..count).map(row).collect()
}

pub struct Finished {
    pub folder: PathBuf,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    pub fn summary(&self) -> Value {
        self.json("summary.json")
    }

    pub fn events(&self) -> Vec<Event> {
        events(&self.folder.join("journal.jsonl"))
    }

    /// All that does not depend on timing: the steps of the loop, the summary and the generations.
    pub fn essence(&self) -> Vec<Value> {
        let is_step = |event: &Event| {
            use Event::{Aborted, Call, Forecast, Resumed, SealedCall, Started};
            let is_call = matches!(event, Call { .. } | SealedCall { .. });
            !is_call
                && !matches!(
                    event,
                    Started { .. } | Forecast { .. } | Aborted { .. } | Resumed { .. }
                )
        };
        let steps = self.events().into_iter().chain(self.sealed_events()).filter(is_step);
        let generations = 0..self.summary()["generation_scores"].as_array().unwrap().len();
        let files = generations.map(|number| self.json(&format!("generation_{number}.json")));
        let untimed = |mut value: Value| {
            for key in ["sealed_head", "duration_seconds", "journal_hash", "transport_retries"] {
                value.as_object_mut().unwrap().shift_remove(key);
            }
            value
        };
        let steps = steps.map(|event| serde_json::to_value(event).unwrap());
        steps.chain(files).chain([self.summary()]).map(untimed).collect()
    }

    pub fn assert_same_as(&self, other: &Self) {
        let (ours, theirs) = (self.essence(), other.essence());
        ours.iter().zip(&theirs).for_each(|(a, b)| assert_eq!(a, b));
        assert_eq!(ours.len(), theirs.len());
    }

    pub fn sealed_events(&self) -> Vec<Event> {
        events(&self.folder.join("sealed/journal.jsonl"))
    }
}

pub fn events(journal: &Path) -> Vec<Event> {
    let entries = read_journal(&fs::read(journal).unwrap()).unwrap();
    entries.into_iter().map(|entry| entry.event).collect()
}
