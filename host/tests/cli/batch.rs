//! `exec --batch`, and a script on standard input.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Output, Stdio},
};

use serde_json::{Value, json};

use crate::support::{Desktop, failure, stderr};

fn piped(arguments: &str, input: &str) -> Output {
    let desktop = Desktop::with_python();
    let mut command = desktop.command(arguments);
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

fn results(stdout: &[u8]) -> Vec<Value> {
    stdout.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
}

fn batch(jobs: &[Value], flags: &str) -> Vec<Value> {
    let desktop = Desktop::with_python();
    desktop.write("jobs.jsonl", String::from_iter(jobs.iter().map(|job| format!("{job}\n"))));
    results(desktop.stdout(&format!("exec --batch jobs.jsonl {flags}")).as_bytes())
}

#[test]
fn a_script_comes_from_standard_input() {
    assert_eq!(piped("exec -", "print(6 * 7)").stdout, b"42\n");
}

#[test]
fn results_keep_the_order_of_the_jobs_and_one_failure_spoils_no_other() {
    let code = |n| match n {
        0 => "while True: pass".to_owned(),
        1 => "1 / 0".to_owned(),
        _ => format!("print({n})"),
    };
    let jobs = Vec::from_iter((0..100).map(|n| json!({"id": n, "code": code(n)})));
    let results = batch(&jobs, "--fuel 1e9 --timeout 5m");
    assert!(results.iter().map(|result| &result["id"]).eq(jobs.iter().map(|job| &job["id"])));
    assert_eq!([&results[0]["status"], &results[1]["status"]], ["out-of-fuel", "error"]);
    assert!((2..100).all(|n| results[n]["stdout"] == format!("{n}\n")));
}

#[test]
fn a_job_gets_its_own_input_and_files_and_leaves_nothing_behind() {
    let files = json!({"data/a.txt": "é\n", "/tmp/b": "b"});
    let reads =
        "print(input(), open('data/a.txt').read() + open('/tmp/b').read()); open('made', 'w')";
    let jobs = [
        json!({"id": "x", "code": reads, "stdin": "in", "files": files}),
        json!({"id": null, "code": "import os, sys; print(os.listdir(), os.listdir('tmp'), [sys.stdin.read()])"}),
        json!({"id": [1], "code": "", "files": {"../a": ""}}),
        json!({"id": 4, "code": "print('\\x9b')"}),
    ];
    let results = batch(&jobs, "");
    assert_eq!(results[0]["stdout"], "in é\nb\n");
    assert_eq!(results[1]["stdout"], "['tmp'] [] ['']\n");
    assert!(results[2]["stderr"].as_str().unwrap().contains(r#""../a" cannot be made"#));
    assert_eq!(results[3]["stdout"], "\u{9b}\n");
}

#[test]
fn a_bad_line_is_named_after_the_results_before_it() {
    let good = r#"{"id": 1, "code": "pass", "note": "ignored"}"#;
    let output = piped("exec --batch -", &format!("\u{feff}{good}\r\n\r\n{{\"id\": 2}}\n{good}"));
    assert_eq!((output.status.code(), results(&output.stdout).len()), (Some(2), 1));
    assert!(stderr(&output).contains("line 3 of the batch: missing field `code`"));
    let absent = failure(Desktop::new().command("exec --batch absent.jsonl"), 2);
    assert!(absent.contains("absent.jsonl"), "{absent}");
}

#[test]
fn a_result_is_printed_before_the_input_ends() {
    let desktop = Desktop::with_python();
    let mut command = desktop.command("exec --batch -");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    for id in 0..3 {
        writeln!(input, "{}", json!({"id": id, "code": ""})).unwrap();
        assert_eq!(results(lines.next().unwrap().unwrap().as_bytes())[0]["id"], id);
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}
