//! Each speed target beside its baseline, measured in the same run.
//!
//! `HUMANEVAL` names a JSON Lines file of HumanEval problems. Without it, that part is skipped.
//! The argument `sandbox`, `snippets`, `loop`, `rows`, `scripts` or `page` runs that part alone. `embedded`
//! runs only when it is named, since it needs an Ollama.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/cli/support/chromium.rs"]
mod chromium;
mod embedded;
mod fuel;
mod humaneval;
mod overhead;
mod page;
mod rows;
mod scripts;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/cli/support/server.rs"]
mod server;
mod snippets;

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use rase_core::{Level, Source};
use rase_sandbox::{Limits, Sandbox, python::Builder};

const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");
const DRY_RUN: &str = "run --dry-run --generations 3";

async fn median(repeats: usize, mut work: impl AsyncFnMut()) -> Duration {
    let mut times = Vec::new();
    for _ in 0..repeats {
        let started = Instant::now();
        work().await;
        times.push(started.elapsed());
    }
    times.sort();
    times[repeats / 2]
}

fn succeed(command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn host(arguments: &str, folder: &Path) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rase-host"));
    succeed(command.args(arguments.split(' ')).env("RASE_CACHE_DIR", CACHE).current_dir(folder))
}

/// The interpreter itself. A version manager's shim in front of it would flatter the sandbox.
fn native_python() -> PathBuf {
    succeed(Command::new("python3").args(["-c", "import sys; print(sys.executable)"])).trim().into()
}

async fn start_time(native: &Path, flags: &[&str]) -> Duration {
    median(101, async || drop(succeed(Command::new(native).args(flags).args(["-c", "pass"])))).await
}

fn report(what: &str, time: Duration, baseline: Duration, target: &str) {
    let ratio = baseline.as_secs_f64() / time.as_secs_f64();
    println!(
        "{what}: {time:.2?} against {baseline:.2?}, {ratio:.1} times as fast (target: {target})"
    );
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let is_named = |name: &str| std::env::args().any(|argument| argument == name);
    if is_named("embedded") {
        return embedded::compare().await;
    }
    let folder = tempfile::tempdir().unwrap();
    let (folder, native) = (folder.path(), native_python());
    host(DRY_RUN, folder);
    let is_wanted = |name| {
        is_named(name)
            || !["sandbox", "snippets", "loop", "rows", "scripts", "page"].into_iter().any(is_named)
    };
    if is_wanted("sandbox") {
        measure_sandbox(&native, folder).await;
    }
    if is_wanted("snippets") {
        snippets::compare(&native, folder);
        match std::env::var_os("HUMANEVAL") {
            Some(file) => humaneval::compare(file.as_ref(), &native, folder),
            None => println!("HumanEval: SKIPPED, as HUMANEVAL names no file"),
        }
    }
    if is_wanted("loop") {
        overhead::compare(&native, folder);
    }
    if is_wanted("rows") {
        rows::compare(&native, folder).await;
    }
    if is_wanted("scripts") {
        scripts::compare(folder).await;
    }
    if is_wanted("page") {
        page::compare(folder).await;
    }
}

async fn measure_sandbox(native: &Path, folder: &Path) {
    let start = start_time(native, &[]).await;
    println!(
        "The baseline is the start of {}. Without its site packages (-S) that takes {:.2?}",
        succeed(Command::new(native).arg("--version")).trim(),
        start_time(native, &["-S"]).await
    );

    let sandbox = Sandbox::new(Limits::default(), Some(&Path::new(CACHE).join("components")));
    let runtime = Builder::new(&Path::new(CACHE).join("python")).built().unwrap();
    let python = sandbox.load_python(&runtime, || ()).await.unwrap();
    let call = median(501, async || {
        let mut program = python.start(Limits::default(), None).await;
        program.load("def f(x): return x + 1").await.value.unwrap();
        assert_eq!(program.call("f", "[1]").await.value.unwrap(), "2");
    });
    report("A fresh Python instance and a trivial call", call.await, start, "10");

    let task = sandbox
        .load(include_bytes!("../../../plugins/starter.wasm"), None)
        .await
        .unwrap()
        .remove(0);
    let instance = task.generate(&Source::Drawn { seed: 1, level: Level::Medium }).await.unwrap();
    let answer = task.samples(&instance).await.unwrap().good.remove(1);
    let evaluation =
        median(2001, async || assert!(task.evaluate(&instance, &answer).await.unwrap().success));
    report("A fresh task instance and one evaluation", evaluation.await, start, "100");
    report("rase-host tasks", median(51, async || drop(host("tasks", folder))).await, start, "0.5");
    let time = median(5, async || drop(host(DRY_RUN, folder))).await;
    println!("rase-host {DRY_RUN}: {time:.2?} (target: 3 s)");

    fuel::compare(&python, native).await;
}
