//! Whole runs against mock servers that fail in the ways that real ones do.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio, time::Duration};

use rase_record::Event;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, Request, Respond, ResponseTemplate, matchers::path};

use crate::support::{Desktop, eventually, stderr, sums};

async fn ollama(chat: impl Respond + 'static) -> MockServer {
    let server = MockServer::start().await;
    let tags = json!({"models": [{"name": "qwen2.5:7b"}, {"name": "wise:latest"}]});
    Mock::given(path("/api/tags"))
        .respond_with(ResponseTemplate::new(200).set_body_json(tags))
        .mount(&server)
        .await;
    Mock::given(path("/api/chat")).respond_with(chat).mount(&server).await;
    server
}

fn says(content: impl Into<Value>, reason: &str) -> ResponseTemplate {
    let body = json!({"message": {"content": content.into()}, "done": true, "done_reason": reason, "eval_count": 5});
    ResponseTemplate::new(200).set_body_json(body)
}

#[tokio::test]
async fn ollama_is_the_default_where_it_answers_and_the_improver_has_its_own_model() {
    // A solver that adds only once the improver has told it to.
    let server = ollama(|request: &Request| {
        let body: Value = request.body_json().unwrap();
        let turns = body["messages"].as_array().unwrap();
        let [system, question] =
            [&turns[0], &turns[turns.len() - 1]].map(|t| t["content"].as_str().unwrap());
        match question.split(' ').nth(1).and_then(|n| n.parse::<u32>().ok()) {
            _ if body["model"] == "wise" => {
                says("<think>```\nA draft.\n```</think>```\nAdd them.\n```", "stop")
            }
            Some(n) if system.contains("Add them.") => says((n + 7).to_string(), "stop"),
            _ => says("0", "stop"),
        }
    })
    .await;
    let desktop = Desktop::new();
    let mut command = desktop
        .write("rows", sums(60))
        .command("run --data rows --generations 1 --improver-model wise");
    command.env("OLLAMA_HOST", server.address().to_string());
    let run = desktop.finish(command);
    assert!(run.stderr.starts_with("Backend:  ollama, as it answers"));
    let summary = run.summary();
    assert_eq!(
        [&summary["outcome"], &summary["sealed"]["gain"], &summary["simulated"]],
        [&json!("improved"), &json!(1.0), &json!(false)]
    );
    assert!(!run.text(summary["best_artifact"].as_str().unwrap()).contains("draft"));
    let requests = server.received_requests().await.unwrap();
    assert_eq!(
        summary["model_calls"],
        requests.iter().filter(|r| r.url.path() == "/api/chat").count()
    );
}

#[cfg(feature = "embedded")]
#[tokio::test]
async fn without_ollama_the_default_is_embedded() {
    let server = MockServer::start().await;
    let output = Desktop::with_python()
        .command("run --offline")
        .env("OLLAMA_HOST", server.uri())
        .output()
        .unwrap();
    assert!(stderr(&output).starts_with("Backend:  embedded, as no Ollama answers"));
    assert!(stderr(&output).contains("SmolLM2-1.7B-Instruct is not in the cache"));
}

#[tokio::test]
async fn odd_replies_are_recorded_and_the_run_goes_on() {
    let server = ollama(|request: &Request| match request.body.len() % 11 {
        0 => says(Value::Null, "stop"),
        1 => says("<think>Let me see, the task is", "length"),
        2 => ResponseTemplate::new(400)
            .set_body_string("the input length exceeds the context length"),
        _ => says("I can't help with that.", "stop"),
    })
    .await;
    let desktop = Desktop::new();
    let run = desktop.run(&format!("--suite starter --endpoint {}", server.uri()));
    assert!(
        run.stderr.contains("--max-reply-tokens raises the cap")
            && run.stderr.contains("--context raises it")
    );
    assert_eq!(run.summary()["sealed"]["final"], 0.0);
    for event in run.events() {
        if let Event::Proposed { proposal } = event {
            assert_eq!(proposal.reply.is_some(), proposal.rejection.is_some(), "{proposal:?}");
        }
    }
}

#[tokio::test]
async fn the_time_budget_ends_a_request_that_never_returns() {
    let server = ollama(says("Oslo", "stop").set_delay(Duration::from_secs(3600))).await;
    let desktop = Desktop::new();
    let run = desktop.run(&format!("--suite starter --max-time 1s --endpoint {}", server.uri()));
    assert_eq!(
        [&run.summary()["stop_reason"], &run.summary()["outcome"]],
        ["time-budget", "unresolved"]
    );
    assert!(run.summary()["sealed"].is_null());
}

#[tokio::test]
async fn requests_are_in_flight_together() {
    // No task's reply ever comes, so all that arrive were sent without waiting for one.
    let server = ollama(|request: &Request| {
        let is_probe = String::from_utf8_lossy(&request.body).contains("Say OK.");
        says("OK", "stop").set_delay(Duration::from_secs(if is_probe { 0 } else { 3600 }))
    })
    .await;
    let desktop = Desktop::with_python();
    let mut command = desktop.command(&format!("run --concurrency 5 --endpoint {}", server.uri()));
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let mut chats = 0;
    for _ in 0..1200 {
        chats = server
            .received_requests()
            .await
            .unwrap()
            .iter()
            .filter(|r| r.url.path() == "/api/chat")
            .count();
        if chats > 5 {
            break;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(chats, 1 + 5);
}

/// A `llama-server` on the PATH that runs `script`.
fn with_fake_server(script: &str) -> (Desktop, std::process::Command) {
    let desktop = Desktop::with_python();
    desktop.write("model.gguf", "GGUF").write("llama-server", format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(desktop.path().join("llama-server"), fs::Permissions::from_mode(0o755))
        .unwrap();
    let mut command =
        desktop.command("run --backend llamacpp --gguf-path model.gguf --gpu-layers 0");
    command.env("PATH", format!("{}:/usr/bin:/bin", desktop.path().display()));
    (desktop, command)
}

#[test]
fn a_started_server_stops_however_the_run_ends() {
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let (desktop, mut command) =
            with_fake_server("echo \"$$ $*\" > new; mv new started; exec sleep 600");
        let mut host = command.stderr(Stdio::null()).spawn().unwrap();
        let started = eventually(|| fs::read_to_string(desktop.path().join("started")).ok());
        assert!(started.contains("--host 127.0.0.1") && started.contains("--n-gpu-layers 0"));
        let server = Pid::from_raw(started.split(' ').next().unwrap().parse().unwrap()).unwrap();
        kill_process(Pid::from_child(&host), signal).unwrap();
        host.wait().unwrap();
        eventually(|| rustix::process::test_kill_process(server).err());
    }
}

#[test]
fn a_server_that_cannot_load_is_quoted() {
    let (_desktop, mut command) = with_fake_server("echo 'unknown architecture' >&2; exit 1");
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(stderr(&output).contains("It said:\n  unknown architecture"), "{}", stderr(&output));
}
