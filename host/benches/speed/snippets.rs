//! The CPU time of many snippets in the sandbox, against one native process for each.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::{CACHE, host, report, succeed};

const MATRIX_PRODUCT: &str = "import numpy as np
a = np.random.default_rng(0).random((400, 400))
for _ in range(REPEATS): a @ a";
const SLSQP: &str = concat!(
    include_str!("../../tests/fixtures/circle_solver.py"),
    "for _ in range(REPEATS): pack()"
);

/// The median of the user and system time of a shell command's processes. Bash's `times` reports it.
pub fn cpu_time(repeats: usize, script: &str, folder: &Path) -> std::time::Duration {
    let measure = |_| {
        let mut shell = Command::new("bash");
        shell.args(["-ec", &format!("{{ {script}; }} >/dev/null; times")]).current_dir(folder);
        shell.env("RASE_CACHE_DIR", CACHE).env("HOST", env!("CARGO_BIN_EXE_rase-host"));
        // A native library that spins on several threads would flatter the sandbox.
        let times = succeed(shell.env("OPENBLAS_NUM_THREADS", "1").env("LC_ALL", "C"));
        let seconds = times.lines().nth(1).unwrap().split(' ').map(|time| {
            let (minutes, seconds) = time.trim_end_matches('s').split_once('m').unwrap();
            60.0 * minutes.parse::<f64>().unwrap() + seconds.parse::<f64>().unwrap()
        });
        std::time::Duration::from_secs_f64(seconds.sum())
    };
    let mut times = Vec::from_iter((0..repeats).map(measure));
    times.sort();
    times[repeats / 2]
}

/// The CPU time of running each of `sources` in a native process, with `flags`.
pub fn native_cpu_time(
    repeats: usize,
    sources: &[String],
    native: &Path,
    flags: &str,
) -> std::time::Duration {
    let folder = tempfile::tempdir().unwrap();
    for (number, source) in sources.iter().enumerate() {
        fs::write(folder.path().join(format!("{number}.py")), source).unwrap();
    }
    let script = format!("for file in *.py; do '{}' {flags} $file; done", native.display());
    cpu_time(repeats, &script, folder.path())
}

fn batch_cpu_time(sources: &[String], flags: &str, folder: &Path) -> std::time::Duration {
    let job = |(id, code)| format!("{}\n", json!({"id": id, "code": code}));
    fs::write(folder.join("jobs"), String::from_iter(sources.iter().enumerate().map(job))).unwrap();
    let command = format!("exec --batch jobs --fuel 1e12 --timeout 5m {flags}");
    for line in host(command.trim(), folder).lines() {
        assert_eq!(serde_json::from_str::<Value>(line).unwrap()["status"], "ok", "{line}");
    }
    cpu_time(3, &format!("$HOST {command}"), folder)
}

pub fn compare(native: &Path, folder: &Path) {
    let trivial = Vec::from_iter((0..1000).map(|n| format!("print({n} + 1)")));
    let baseline = native_cpu_time(1, &trivial, native, "-S");
    report("CPU of 1,000 trivial snippets", batch_cpu_time(&trivial, "", folder), baseline, "6");

    let has_scipy = Command::new(native).args(["-c", "import scipy"]).output().unwrap();
    if !has_scipy.status.success() {
        return println!(
            "The scientific runtime: SKIPPED, as python3 has no scipy to compare with"
        );
    }
    let flags = "--runtime scientific";
    let numpy =
        Vec::from_iter((0..200).map(|n| format!("import numpy\nprint(numpy.arange({n}).sum())")));
    let baseline = native_cpu_time(1, &numpy, native, "");
    report(
        "CPU of 200 snippets that import numpy",
        batch_cpu_time(&numpy, flags, folder),
        baseline,
        "1",
    );

    for (name, source, repeats) in [
        ("A 400 by 400 matrix product", MATRIX_PRODUCT, [10, 400]),
        ("An SLSQP solve", SLSQP, [1, 5]),
    ] {
        // The time with no repeats is the start and the imports, which are left out.
        let each = |repeats: u32, time: &dyn Fn(&[String]) -> std::time::Duration| {
            let [without, with] =
                [0, repeats].map(|n| time(&[source.replace("REPEATS", &n.to_string())]));
            with.saturating_sub(without) / repeats
        };
        let ours = each(repeats[0], &|sources| batch_cpu_time(sources, flags, folder));
        let theirs = each(repeats[1], &|sources| native_cpu_time(3, sources, native, ""));
        println!(
            "{name}: {ours:.2?} against {theirs:.2?}, {:.1} times as slow",
            ours.div_duration_f64(theirs)
        );
    }
}
