//! A llama-server that cannot outlive this process.

use std::{
    env, fs,
    io::{self, Read},
    net::TcpListener,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use rase_core::{Digest, text::printable};
use tempfile::NamedTempFile;

use super::Options;
use crate::{DEFAULT_CONTEXT, ModelError};

const PROGRAM: &str = "llama-server";
/// Runs its arguments until standard input closes. The system closes that pipe however this
/// process ends, so the server stops even after a `kill -9`.
const WATCHDOG: &str = r#"
exec 3<&0
"$@" </dev/null 3<&- &
server=$!
{ read -r _ <&3; kill -KILL "$server"; } &
watcher=$!
wait "$server"
kill "$watcher" 2>/dev/null
"#;

pub(super) struct SpawnedServer {
    watchdog: Child,
    log: NamedTempFile,
    pub port: u16,
    /// A random API key, which keeps the machine's other users out.
    pub key: String,
}

impl SpawnedServer {
    pub fn start(gguf: &Path, options: &Options) -> Result<Self, ModelError> {
        let mut magic = [0; 4];
        let read = fs::File::open(gguf).and_then(|file| file.take(4).read(&mut magic));
        if read.is_err() || &magic != b"GGUF" {
            let cause = read.map_or_else(|error| error.to_string(), |_| "not a GGUF file".into());
            let file = gguf.display();
            return Err(ModelError::Setup(format!(
                "cannot load {file}: {cause}. Check --gguf-path"
            )));
        }
        let program = find_program().ok_or_else(|| {
            ModelError::Setup(format!(
                "`{PROGRAM}` is not on the PATH. Install llama.cpp, or load the file in process \
                 with `--backend embedded`"
            ))
        })?;
        Self::spawn(&program, gguf, options)
            .map_err(|error| ModelError::Fatal(format!("cannot start {PROGRAM}: {error}")))
    }

    fn spawn(program: &Path, gguf: &Path, options: &Options) -> io::Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let key = Digest::of_reader(fs::File::open("/dev/urandom")?.take(32))?.to_string();
        let log = NamedTempFile::new()?;
        let mut command = Command::new("sh");
        command.args(["-c", WATCHDOG, "sh"]).arg(program).arg("--model").arg(gguf);
        command.args(["--host", "127.0.0.1", "--port", &port.to_string()]);
        command.args(["--ctx-size", &options.context.unwrap_or(DEFAULT_CONTEXT).to_string()]);
        if let Some(layers) = options.gpu_layers {
            command.args(["--n-gpu-layers", &layers.to_string()]);
        }
        if let Some(name) = &options.model {
            command.args(["--alias", name]);
        }
        let output = log.as_file();
        command.env("LLAMA_API_KEY", &key).process_group(0);
        command.stdin(Stdio::piped()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        Ok(Self { watchdog: command.spawn()?, log, port, key })
    }

    pub fn check_alive(&mut self) -> Result<(), ModelError> {
        if matches!(self.watchdog.try_wait(), Ok(None)) {
            return Ok(());
        }
        let log =
            String::from_utf8_lossy(&fs::read(self.log.path()).unwrap_or_default()).into_owned();
        let lines: Vec<&str> = log.lines().collect();
        let tail = printable(&lines[lines.len().saturating_sub(6)..].join("\n  "));
        Err(ModelError::Setup(format!(
            "{PROGRAM} stopped while loading. Check --gguf-path and --context. It said:\n  {tail}"
        )))
    }
}

impl Drop for SpawnedServer {
    fn drop(&mut self) {
        // Waiting closes the watchdog's standard input first.
        let _ = self.watchdog.wait();
    }
}

pub fn find_program() -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    env::split_paths(&path).map(|folder| folder.join(PROGRAM)).find(|file| file.is_file())
}
