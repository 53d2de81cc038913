//! Each speed target beside its baseline, measured in the same run.

use std::{
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

fn median(repeats: usize, mut work: impl FnMut()) -> Duration {
    let time = |_| {
        let started = Instant::now();
        work();
        started.elapsed()
    };
    let mut times: Vec<Duration> = (0..repeats).map(time).collect();
    times.sort();
    times[repeats / 2]
}

fn host(cache: &Path, arguments: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_rase-host"));
    command.args(arguments).env("RASE_CACHE_DIR", cache).current_dir(&folder);
    assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
}

fn main() {
    let dry_run = ["run", "--dry-run", "--generations", "3"];
    let cold = median(3, || host(tempfile::tempdir().unwrap().path(), &dry_run));
    let cache = tempfile::tempdir().unwrap();
    host(cache.path(), &dry_run);
    let warm = median(9, || host(cache.path(), &dry_run));
    println!("{}: {warm:.2?} (target: 3 s); with nothing cached: {cold:.2?}", dry_run.join(" "));
}
