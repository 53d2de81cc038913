//! Compiles a third-party component in a process that can be killed.
//!
//! Fuel does not count compilation, and a small file can take hours or gigabytes.

use std::{
    io::{self, Read, Write},
    path::PathBuf,
    process::Stdio,
    time::Duration,
};

use rase_core::text::{clip, one_line};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{io::AsyncWriteExt, process::Command};

use crate::{
    LoadError,
    engine::{engine, scientific_engine},
    guest::root_cause,
};

const MAX_HEAP_BYTES: u64 = 4 << 30;
const EXIT_REFUSED: i32 = 2;

/// A command that calls [`serve_compilation`] with its last argument, a number of seconds.
#[derive(Debug, Clone)]
pub struct Compiler {
    pub program: PathBuf,
    pub subcommand: &'static str,
    pub time: Duration,
}

impl Compiler {
    /// Compiles `bytes` to native code in a child process.
    pub(crate) async fn compile(&self, bytes: &[u8]) -> Result<Vec<u8>, LoadError> {
        let run = async {
            let mut command = Command::new(&self.program);
            command.arg(self.subcommand).arg((self.time.as_secs() + 1).to_string());
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            let mut child = command.kill_on_drop(true).spawn()?;
            if let Some(mut input) = child.stdin.take() {
                input.write_all(bytes).await?;
            }
            child.wait_with_output().await
        };
        let ran = tokio::time::timeout(self.time, run).await;
        let output = ran.map_err(|_| LoadError::SlowToCompile(self.time))?;
        let output = output.map_err(|error| LoadError::CompilerDied(error.to_string()))?;
        let stderr_text = clip(&one_line(&String::from_utf8_lossy(&output.stderr)), 300);
        match output.status.code() {
            Some(0) => Ok(output.stdout),
            Some(EXIT_REFUSED) => Err(LoadError::Damaged(stderr_text)),
            _ => Err(LoadError::CompilerDied(format!(
                "the compiler, which may use {} GiB, ended with {} {stderr_text}",
                MAX_HEAP_BYTES >> 30,
                output.status
            ))),
        }
    }
}

/// Compiles standard input to standard output, and exits. It stops itself after `seconds`, in case
/// its parent has died and cannot kill it.
pub fn serve_compilation(seconds: u64) -> ! {
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(seconds));
        std::process::exit(1);
    });
    let serve = || -> wasmtime::Result<()> {
        let Rlimit { current, maximum } = getrlimit(Resource::Data);
        let current = Some(current.unwrap_or(u64::MAX).min(MAX_HEAP_BYTES));
        // macOS refuses this limit. The time limit still holds there.
        let _ = setrlimit(Resource::Data, Rlimit { current, maximum });
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes)?;
        let mut output = io::stdout();
        // Of all that is loaded, only the scientific runtime may be a core module.
        output.write_all(&match wasmparser::Parser::is_core_wasm(&bytes) {
            true => scientific_engine().precompile_module(&bytes)?,
            false => engine().precompile_component(&bytes)?,
        })?;
        Ok(output.flush()?)
    };
    std::process::exit(match serve() {
        Ok(()) => 0,
        Err(error) => {
            eprintln!("{}", root_cause(&error));
            EXIT_REFUSED
        }
    })
}
