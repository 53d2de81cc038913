//! What the loop costs around a model: CPU for each call, idle slots, and growth with a run's length.

use std::{
    fs,
    path::Path,
    process::Command,
    sync::{Mutex, mpsc},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    CACHE,
    server::{Server, learner},
    succeed,
};

/// Runs its arguments, and prints their wall seconds, CPU seconds and peak memory in MB.
const METER: &str = "
import resource, subprocess, sys, time
started = time.monotonic()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
use = resource.getrusage(resource.RUSAGE_CHILDREN)
unit = 1 if sys.platform == 'darwin' else 1024
print(time.monotonic() - started, use.ru_utime + use.ru_stime, use.ru_maxrss * unit / 1e6)";
/// The least that a Python client does: it neither scores nor records.
const BARE_CLIENT: &str = "
import json, sys, urllib.request
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
request = json.loads(sys.argv[2])
for _ in range(5000):
    json.load(opener.open(sys.argv[1] + '/api/chat', json.dumps(request).encode()))";
const ENDLESS: &str = "--generations 100000 --patience 100000";

struct Usage {
    seconds: f64,
    cpu_seconds: f64,
    megabytes: f64,
}

fn metered(native: &Path, folder: &Path, program: &Path, arguments: &[&str]) -> Usage {
    let mut command = Command::new(native);
    command.args(["-c", METER]).arg(program).args(arguments);
    let printed = succeed(command.env("RASE_CACHE_DIR", CACHE).current_dir(folder));
    let figures: Vec<f64> = printed.split_whitespace().map(|n| n.parse().unwrap()).collect();
    Usage { seconds: figures[0], cpu_seconds: figures[1], megabytes: figures[2] }
}

/// A whole run's usage, start-up included, and its number of calls.
fn run(native: &Path, folder: &Path, flags: &str) -> (Usage, f64) {
    let flags = format!("run --log-dir metered {flags}");
    let host = Path::new(env!("CARGO_BIN_EXE_rase-host"));
    let usage = metered(native, folder, host, &flags.split(' ').collect::<Vec<_>>());
    let run = fs::read_dir(folder.join("metered")).unwrap().next().unwrap().unwrap().path();
    let summary: Value =
        serde_json::from_slice(&fs::read(run.join("summary.json")).unwrap()).unwrap();
    fs::remove_dir_all(folder.join("metered")).unwrap();
    (usage, summary["model_calls"].as_f64().unwrap())
}

pub fn compare(native: &Path, folder: &Path) {
    let row =
        |n| format!("{}\n", json!({ "input": format!("Row-{n}: {n} + 7?"), "target": n + 7 }));
    fs::write(folder.join("sums"), (0..5000).map(row).collect::<String>()).unwrap();
    let server = Server::start(|_, request| learner(request));
    for tasks in ["--data sums", "--suite starter"] {
        let flags = format!("{tasks} --max-calls 5000 {ENDLESS} --endpoint {}", server.url);
        let (ours, calls) = run(native, folder, &flags);
        let requests = server.take_requests();
        let request = requests[requests.len() / 2].to_string();
        let bare = metered(native, folder, native, &["-c", BARE_CLIENT, &server.url, &request]);
        server.take_requests();
        let [ours, bare] = [ours.cpu_seconds / calls, bare.cpu_seconds / 5000.0].map(|s| s * 1e3);
        println!(
            "Host CPU for a call, {tasks}: {ours:.2} ms, against {bare:.2} for a bare urllib \
             request (target: 1)"
        );
    }

    const SLOTS: usize = 4;
    const REPLY: Duration = Duration::from_millis(200);
    let (release, slots) = mpsc::channel();
    (0..SLOTS).for_each(|_| release.send(()).unwrap());
    let slots = Mutex::new(slots);
    let server = Server::start(move |_, request| {
        slots.lock().unwrap().recv().unwrap();
        thread::sleep(REPLY);
        release.send(()).unwrap();
        learner(request)
    });
    for tasks in ["--data sums --generations 4", "--suite starter"] {
        let (usage, calls) = run(native, folder, &format!("{tasks} --endpoint {}", server.url));
        let least = calls * REPLY.as_secs_f64() / SLOTS as f64;
        let (seconds, busy) = (usage.seconds, 100.0 * least / usage.seconds);
        println!(
            "Four slots, {tasks}: {seconds:.1} s against {least:.1} s if never idle, {busy:.0}% \
             busy (target: 85%)"
        );
    }

    for budget in [10_000, 100_000] {
        let flags = format!("--dry-run --task starter --max-calls {budget} {ENDLESS}");
        let (Usage { seconds, megabytes, .. }, calls) = run(native, folder, &flags);
        println!(
            "{calls} simulated calls: {seconds:.1} s, {:.3} ms each, {megabytes:.0} MB (target: \
             the same time for each, and 300 MB)",
            1e3 * seconds / calls
        );
    }
}
