//! Runs that are killed, starved of disk, or served badly end as an unbroken run does.

use std::{
    collections::HashSet,
    fs,
    path::Path,
    process::{Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread::sleep,
    time::Duration,
};

use rase_core::{Digest, Role};
use rase_record::Event;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers::any};

use crate::support::{
    Desktop, Finished, events, eventually, failure,
    server::{Act, Server, learner, turns},
    stderr, sums, text_under,
};

fn desktop(rows: usize) -> Desktop {
    let desktop = Desktop::with_python();
    desktop.write("rows", sums(rows));
    desktop
}

fn model(request: &serde_json::Value) -> Act {
    if turns(request)[0].contains("look_up(") {
        crate::agents::clerk(request)
    } else {
        learner(request)
    }
}

fn unbroken(rows: usize, flags: &str) -> (Desktop, Finished) {
    let (desktop, server) = (desktop(rows), Server::start(|_, request| model(request)));
    let run = desktop.run(&format!("{flags} --endpoint {}", server.url));
    (desktop, run)
}

fn journal_bytes(desktop: &Desktop) -> u64 {
    let files = |run: &Path| ["journal.jsonl", "sealed/journal.jsonl"].map(|name| run.join(name));
    let files = desktop.any_run().into_iter().flat_map(|run| files(&run));
    files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
}

/// The hashes of the messages of the answers that the journals hold.
fn finished_answers(run: &Path) -> Vec<Digest> {
    let journals = ["journal.jsonl", "sealed/journal.jsonl"].map(|name| run.join(name));
    let recorded = journals.iter().filter(|file| file.exists()).flat_map(|file| events(file));
    let messages = |event| match event {
        Event::Call { call, .. } if call.role == Role::Solver => Some(json!(call.request.messages)),
        _ => None,
    };
    recorded.filter_map(messages).map(|messages| Digest::of(&messages)).collect()
}

/// Kills a run at random points of its journal, resumes it each time, and tears some last lines.
fn survives_kills(flags: &str, wanted: usize) {
    let (clean_desktop, clean) = unbroken(600, flags);
    let server = Server::start(|_, request| (sleep(Duration::from_millis(1)), model(request)).1);
    let mut kills = 0;
    for round in 0.. {
        let luck = |label: usize| Digest::of(&(flags, round, label)).as_fraction();
        let whole = journal_bytes(&clean_desktop) as f64;
        let mut points: Vec<u64> = (0..5).map(|kill| 1 + (luck(kill) * whole) as u64).collect();
        points.sort();
        let desktop = desktop(600);
        let mut command = desktop.command(&format!("run {flags} --endpoint {}", server.url));
        let mut finished = HashSet::new();
        let assert_none_repeated = |finished: &HashSet<Digest>| {
            let mut asked = server.take_requests().into_iter();
            assert!(asked.all(|request| !finished.contains(&Digest::of(&request["messages"]))));
        };
        for point in points {
            let mut host = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            let has_ended = |host: &mut std::process::Child| host.try_wait().unwrap().is_some();
            eventually(|| (journal_bytes(&desktop) >= point || has_ended(&mut host)).then_some(()));
            host.kill().unwrap();
            let status = host.wait().unwrap();
            assert!(matches!(status.code(), None | Some(0)), "{status}");
            kills += usize::from(status.code().is_none());
            assert_none_repeated(&finished);
            let journal = desktop.latest_run().join("journal.jsonl");
            let bytes = fs::read(&journal).unwrap();
            if point % 2 == 0 && events(&journal).len() > 1 {
                fs::write(&journal, &bytes[..bytes.len() - 1 - point as usize % 50]).unwrap();
            }
            finished = finished_answers(&desktop.latest_run()).into_iter().collect();
            command = desktop.on_latest(&format!("resume --concurrency {}", 1 + point % 6));
        }
        desktop.finish(command).assert_same_as(&clean);
        assert_none_repeated(&finished);
        assert_eq!(desktop.verify()["left_out"], json!([]));
        if kills >= wanted {
            return;
        }
    }
}

#[test]
fn a_run_killed_at_40_points_ends_as_an_unbroken_one() {
    survives_kills("--data rows --max-calls 500 --generations 3 --population 2", 40);
}

#[test]
fn so_does_one_that_its_token_budget_cuts_short_killed_at_10() {
    let flags = "--data rows --max-calls 500 --max-tokens 45000";
    let (_desktop, clean) = unbroken(600, flags);
    assert!(clean.events().iter().any(|event| matches!(event, Event::Halted { .. })));
    survives_kills(flags, 10);
}

#[test]
fn so_does_one_killed_at_15_points_in_its_episodes() {
    survives_kills("--task returns-desk --max-calls 600 --generations 3 --population 2", 15);
}

const SHORT: &str = "--data rows --max-calls 150";

#[test]
fn a_fifth_of_requests_failing_changes_nothing() {
    let server = Server::start(|number, request| match Digest::of(&number).as_u64() % 25 {
        0 => Act::Status(429, "slow down".into()),
        1 => Act::Status(503, "busy".into()),
        2 => Act::Reset,
        3 => Act::Stall,
        4 => Act::Status(200, r#"{"message": {"cont"#.into()),
        _ => learner(request),
    });
    let desktop = desktop(60);
    let run = desktop.run(&format!("{SHORT} --request-timeout 1s --endpoint {}", server.url));
    run.assert_same_as(&unbroken(60, SHORT).1);
    assert!(run.summary()["transport_retries"].as_u64().unwrap() >= 15);
}

/// A server that fails by `outage` from its 50th request, until the flag is set.
fn with_outage(outage: fn() -> Act) -> (Server, Arc<AtomicBool>) {
    let is_back = Arc::new(AtomicBool::new(false));
    let flag = is_back.clone();
    let script = move |number, request: &_| match number < 50 || is_back.load(Relaxed) {
        true => learner(request),
        false => outage(),
    };
    (Server::start(script), flag)
}

#[test]
fn a_dead_server_ends_in_a_resumable_stop_and_scores_nothing() {
    let (desktop, (server, is_back)) = (desktop(60), with_outage(|| Act::Reset));
    let said =
        failure(desktop.command(&format!("run {SHORT} --retries 1 --endpoint {}", server.url)), 1);
    assert!(
        said.contains("Gave up at attempt 2") && said.contains("rase-host resume results/run_")
    );
    let recorded = events(&desktop.latest_run().join("journal.jsonl"));
    assert_eq!(recorded.iter().filter(|event| matches!(event, Event::Call { .. })).count(), 50);
    assert_eq!(desktop.verify()["outcome"], json!(null));
    is_back.store(true, Relaxed);
    desktop.resume("").assert_same_as(&unbroken(60, SHORT).1);
}

#[test]
fn ctrl_c_waits_for_no_reply_and_a_second_process_is_refused() {
    let (desktop, (server, is_back)) = (desktop(60), with_outage(|| Act::Stall));
    let mut command = desktop.command(&format!("run {SHORT} --endpoint {}", server.url));
    let host = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut asked = 0;
    eventually(|| {
        asked += server.take_requests().len();
        (asked > 50).then_some(())
    });
    assert!(failure(desktop.on_latest("resume"), 2).contains("another process is working on"));
    kill_process(Pid::from_child(&host), Signal::INT).unwrap();
    let output = host.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));

    is_back.store(true, Relaxed);
    let said = stderr(&output);
    let (_, printed_command) = said.split_once("To go on: rase-host ").unwrap();
    desktop.finish(desktop.command(printed_command)).assert_same_as(&unbroken(60, SHORT).1);
}

#[test]
fn a_full_disk_stops_the_run_cleanly_and_it_is_resumed() {
    let flags = "--data rows --generations 4";
    let (desktop, server) = (desktop(200), Server::start(|_, request| learner(request)));
    let (_clean_desktop, clean) = unbroken(200, flags);
    let host = desktop.command(&format!("run {flags} --endpoint {}", server.url));
    let mut limited = Command::new("bash");
    limited.args(["-c", r#"ulimit -f 700; exec "$@""#, "-"]).arg(host.get_program());
    limited.args(host.get_args()).current_dir(desktop.path());
    limited.env("RASE_CACHE_DIR", crate::support::CACHE);
    let said = failure(limited, 1);
    assert!(said.contains("Free some space") && said.contains("rase-host resume"), "{said}");
    assert_eq!(desktop.verify()["ok"], true);
    desktop.resume("").assert_same_as(&clean);
}

#[tokio::test]
async fn no_key_reaches_a_record_or_a_log_even_from_a_server_that_echoes_it() {
    const KEY: &str = "sk-0123456789abcdefghij";
    for (backend, variable) in [("openai", "OPENAI_API_KEY"), ("anthropic", "ANTHROPIC_API_KEY")] {
        let (server, served) = (MockServer::start().await, std::sync::atomic::AtomicUsize::new(0));
        let echo = move |request: &Request| {
            let headers =
                format!("{:?}", request.headers.values().map(|v| v.to_str()).collect::<Vec<_>>());
            assert!(headers.contains(KEY));
            let usage = json!({"input_tokens": 1, "output_tokens": 1});
            let fine = json!({
                "data": [{"id": "tiny"}], "choices": [{"message": {"content": KEY}}],
                "content": [{"type": "text", "text": KEY}], "usage": usage,
            });
            match served.fetch_add(1, Relaxed) {
                5 => ResponseTemplate::new(503).set_body_string(KEY),
                6 => ResponseTemplate::new(200).set_body_string(KEY),
                ..50 => ResponseTemplate::new(200).set_body_json(fine),
                _ => ResponseTemplate::new(401).set_body_string(KEY),
            }
        };
        Mock::given(any()).respond_with(echo).mount(&server).await;
        let desktop = desktop(60);
        let endpoint = format!("http://user:hunter2@{}/v1", server.address());
        let mut command = desktop
            .command(&format!("-vv run --data rows --backend {backend} --endpoint {endpoint}"));
        command.env(variable, KEY);
        let everything = failure(command, 2) + &text_under(&desktop.latest_run(), "components");
        assert!(everything.contains("answered 401: [key]") && everything.contains("\"[key]\""));
        assert!(!everything.contains(KEY) && !everything.contains("hunter2"));
    }
}

#[test]
fn zeros_after_the_last_flush_are_cut_off_and_zeros_before_it_are_refused() {
    let desktop = desktop(60);
    let run = desktop.run("--dry-run --data rows --generations 2");
    let (whole, path) = (run.essence(), run.folder.join("journal.jsonl"));
    let journal = run.text("journal.jsonl");
    let flushes = Vec::from_iter(journal.match_indices("generation-ended").map(|(at, _)| at));
    let with_zeros = |at: usize| {
        let mut bytes = journal.as_bytes()[..flushes[2] - 1000].to_vec();
        bytes[at..at + 512].fill(0);
        std::fs::write(&path, &bytes).unwrap();
        bytes
    };
    std::fs::remove_dir_all(run.folder.join("sealed")).unwrap();
    with_zeros(flushes[0] + 2000);
    assert!(failure(desktop.on_latest("resume"), 2).contains("Restore the file"));

    let damaged = with_zeros(flushes[1] + 2000);
    let resumed = desktop.resume("");
    let copy = resumed.stderr.split("is kept as ").nth(1).unwrap().split(".\n").next().unwrap();
    assert_eq!(std::fs::read(run.folder.join(copy)).unwrap(), damaged);
    assert_eq!(resumed.essence(), whole);
}
