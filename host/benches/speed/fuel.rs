//! How well fuel stands for native CPU time, and what the sandbox costs a running program.

use std::{path::Path, process::Command};

use rase_sandbox::{Limits, python::Python};

use crate::{median, succeed};

const PROGRAMS: &str = include_str!("programs.py");
const TIMER: &str = "
import sys, time, timeit
print(min(timeit.repeat(globals()[sys.argv[1]], timer=time.process_time, number=1, repeat=5)))";

pub async fn compare(python: &Python, native: &Path) {
    let names = PROGRAMS.lines().filter_map(|line| line.strip_prefix("def ")?.split('(').next());
    let (mut fuels, mut times) = (Vec::new(), Vec::new());
    println!(
        "\n{:20} {:>12} {:>10} {:>12} {:>9}",
        "Program", "Fuel", "Native ms", "Fuel per ns", "Slowdown"
    );
    for name in names {
        let printed =
            succeed(Command::new(native).args(["-c", &format!("{PROGRAMS}{TIMER}"), name]));
        let seconds: f64 = printed.trim().parse().unwrap();
        let mut program = python.start(Limits { fuel: u64::MAX, ..Limits::default() }, None).await;
        program.load(PROGRAMS).await.value.unwrap();
        let mut fuel = 0.0;
        let sandboxed = median(5, async || {
            let outcome = program.call(name, "[]").await;
            outcome.value.unwrap();
            fuel = outcome.fuel as f64;
        });
        let slowdown = sandboxed.await.as_secs_f64() / seconds;
        println!(
            "{name:20} {fuel:12.0} {:10.2} {:12.1} {slowdown:9.1}",
            seconds * 1e3,
            fuel / seconds / 1e9
        );
        fuels.push(fuel);
        times.push(seconds);
    }
    println!(
        "Rank correlation over {} programs: {:.3} (target: 0.9)",
        fuels.len(),
        spearman(&fuels, &times)
    );
}

/// For values without ties.
fn spearman(a: &[f64], b: &[f64]) -> f64 {
    let rank = |values: &[f64], at: usize| {
        values.iter().filter(|&&value| value < values[at]).count() as f64
    };
    let squares: f64 = (0..a.len()).map(|at| (rank(a, at) - rank(b, at)).powi(2)).sum();
    let n = a.len() as f64;
    1.0 - 6.0 * squares / (n * (n * n - 1.0))
}
