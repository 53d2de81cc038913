//! `experiment --slurm` on a real Slurm, which `scripts/test-slurm.sh` starts.

use std::{
    env, fs,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread::sleep,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    experiment::{late_learner, on_sums, untimed},
    support::{
        Desktop, eventually, failure,
        server::{Act, Server},
        stderr, sums,
    },
};

fn submission(desktop: &Desktop) -> Command {
    let mut command = desktop.command("experiment x.toml --slurm --json --out");
    command.arg("it's 100%a shared");
    command.envs(
        ["PATH", "SLURM_CONF"]
            .map(|name| (name, env::var(name).expect("run scripts/test-slurm.sh"))),
    );
    command
}

fn submit(desktop: &Desktop) -> Value {
    let output = submission(desktop).output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn slurm(words: &str) -> String {
    let mut words = words.split(' ');
    let output = Command::new(words.next().unwrap()).args(words).output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    String::from_utf8(output.stdout).unwrap()
}

fn await_state(job: &str, state: &str) {
    let is_reached =
        || slurm(&format!("scontrol show job {job}")).contains(&format!("JobState={state}"));
    assert!(
        (0..300).any(|_| is_reached() || (sleep(Duration::from_secs(1)), false).1),
        "job {job} is not {state}"
    );
}

#[test]
#[ignore = "needs Slurm: scripts/test-slurm.sh"]
fn a_job_array_with_a_requeued_cell_merges_to_the_local_result() {
    let has_stalled = Arc::new(AtomicBool::new(false));
    let stalled = has_stalled.clone();
    let server = Server::start(move |number, request| match number {
        100 => (stalled.store(true, SeqCst), Act::Stall).1,
        _ => late_learner(request),
    });
    let design = "arms = ['full', 'sampling']\nseeds = 2\ngenerations = 3\n[recursion]\nstarts = 1\ngenerations = 1";
    // One cell fills the node, so that the call that stalls is the first cell's.
    let desktop = on_sums(
        &server,
        &format!("{design}\n[slurm]\ntime = '0:10:00'\nexclusive = true\npartition = 'only'"),
    );
    let jobs = &submit(&desktop)["jobs"];
    let first = format!("{}_0", jobs["cells"].as_str().unwrap());
    eventually(|| has_stalled.load(SeqCst).then_some(()));
    slurm(&format!("scontrol requeue {first}"));
    await_state(&first, "PENDING");
    await_state(jobs["merge"].as_str().unwrap(), "COMPLETED");

    let shared = desktop.path().join("it's 100%a shared");
    let log = fs::read_to_string(shared.join("logs/cell-0.log")).unwrap();
    assert!(log.contains("error: interrupted") && log.contains("Resuming:"), "{log}");
    desktop.stdout("experiment x.toml --out local");
    assert_eq!(untimed(&shared), untimed(&desktop.path().join("local")));
    assert!(untimed(&shared)["answers"][0]["recursion"]["tokens"] != 0);

    let again = submit(&desktop);
    assert_eq!([&again["cells"], &again["jobs"]["cells"]], [&json!([]), &Value::Null]);
    await_state(again["jobs"]["merge"].as_str().unwrap(), "COMPLETED");
    let file = fs::read_to_string(desktop.path().join("x.toml")).unwrap();
    desktop.write("x.toml", file.replace("'only'", "'other'"));
    assert!(failure(submission(&desktop), 2).contains("invalid partition"));
}

#[test]
#[ignore = "needs Slurm and llama-server: scripts/test-slurm.sh MODEL.gguf"]
fn each_cell_starts_its_own_model() {
    let model = env::var("LIVE_GGUF").expect("run scripts/test-slurm.sh MODEL.gguf");
    let desktop = Desktop::new();
    std::os::unix::fs::symlink(model, desktop.path().join("own.gguf")).unwrap();
    desktop.write("sums.jsonl", sums(40)).write("mine.md", "Give the sum alone.").write(
        "x.toml",
        "data = 'sums.jsonl'\narms = [{ skill = 'mine.md' }]\nseeds = 2\nsealed-pairs = 10\n\
         backend = 'llamacpp'\ngguf-path = 'own.gguf'\ncontext = 1024\nmax-reply-tokens = 4",
    );
    await_state(submit(&desktop)["jobs"]["merge"].as_str().unwrap(), "COMPLETED");

    let findings = untimed(&desktop.path().join("it's 100%a shared"));
    let runs = findings["runs"].as_array().unwrap();
    assert_eq!(Vec::from_iter(runs.iter().map(|run| &run["ending"])), ["finished"; 2]);
    assert!(runs.iter().all(|run| run["sealed"]["n"] == 10 && run["tokens"] != 0), "{runs:?}");
}
