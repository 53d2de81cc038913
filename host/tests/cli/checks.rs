//! `eval` as a check in CI.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    Desktop, failure,
    server::{Act, Server, addend, turns},
    sums,
};

/// The model is right under `good.md`, and on a quarter of the rows under `poor.md`.
fn setting() -> (Desktop, Server, String) {
    let server = Server::start(|_, request| {
        let n = addend(request).unwrap_or(0);
        let is_right = turns(request)[0].contains("Add") || n.is_multiple_of(4);
        Act::Say(if is_right { n + 7 } else { 1 }.to_string())
    });
    let desktop = Desktop::new();
    desktop.write("a<&>b.jsonl", sums(40)).write("good.md", "Add.").write("poor.md", "Guess.");
    let eval = format!("eval --endpoint {} --data a<&>b.jsonl", server.url);
    (desktop, server, eval)
}

fn status_and_json(desktop: &Desktop, arguments: &str) -> (Option<i32>, Value) {
    let output = desktop.command(&format!("{arguments} --json")).output().unwrap();
    (output.status.code(), serde_json::from_slice(&output.stdout).unwrap())
}

#[test]
fn each_check_decides_the_exit_status() {
    let (desktop, _server, eval) = setting();
    for (flags, status) in [
        ("--skill good.md poor.md", 0),
        ("--skill good.md poor.md --fail-on regressed", 1),
        ("--skill poor.md good.md --fail-on regressed --fail-under 1", 0),
        ("--skill good.md poor.md --fail-under 0.5", 1),
        ("--skill poor.md --fail-under 0.25", 0),
        ("--skill poor.md --fail-under 0.26", 1),
    ] {
        assert_eq!(
            status_and_json(&desktop, &format!("{eval} {flags}")).0,
            Some(status),
            "{flags}"
        );
    }
    for flags in ["--skill good.md --fail-on regressed", "--fail-under 80"] {
        failure(desktop.command(&format!("{eval} {flags}")), 2);
    }
}

#[test]
fn a_stored_evaluation_is_compared_on_the_shared_rows_and_not_run_again() {
    let (desktop, server, eval) = setting();
    let stored = desktop.json(&format!("{eval} --skill good.md --json"))["run_folder"].clone();
    let against = format!("{eval} --skill poor.md --against {}", stored.as_str().unwrap());
    desktop.write("a<&>b.jsonl", sums(44));
    server.take_requests();

    let (status, result) =
        status_and_json(&desktop, &format!("{against} --fail-on regressed --junit out/junit.xml"));
    assert_eq!(status, Some(1));
    assert_eq!(result["outcome"], "regressed");
    assert_eq!(result["comparison"]["gain"], json!(-0.75));
    assert_eq!(result["unpaired"], 4);
    assert!(server.take_requests().iter().all(|request| !turns(request)[0].contains("Add")));
    let junit = fs::read_to_string(desktop.path().join("out/junit.xml")).unwrap();
    assert!(junit.contains(r#"a&lt;&amp;&gt;b.jsonl" tests="2" failures="1""#), "{junit}");
    assert!(junit.contains(r#"<failure message="the outcome is regressed"#), "{junit}");

    let refused = failure(desktop.command(&format!("{against} --scorer exact")), 2);
    assert!(refused.contains("by another scorer"), "{refused}");
    desktop.write("a<&>b.jsonl", sums(40).replace("+ 7", "plus 7").replacen("plus", "+", 19));
    let refused = failure(desktop.command(&against), 2);
    assert!(refused.contains("shares under half of its rows"), "{refused}");
    assert_eq!(server.take_requests(), Vec::<Value>::new());
}

#[test]
fn an_evaluation_that_could_not_be_scored_does_not_pass() {
    let desktop = Desktop::with_python();
    desktop.write("sums.jsonl", sums(10));
    desktop.write("metric.py", "def score(row, answer): return 1 / (row['target'] != '9')");
    let eval = "eval --dry-run --data sums.jsonl --scorer metric.py --fail-under 0.5";
    let (status, result) = status_and_json(&desktop, eval);
    assert_eq!(result["mean"], 1.0);
    assert_eq!(status, Some(1));
}
