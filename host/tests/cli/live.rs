//! Short runs on real servers. `just test-live` starts them, and sets the variables read here.

use std::{env, fs};

use rase_core::{Finish, Role};
use rase_record::Event;
use serde_json::json;

use crate::support::{Desktop, Finished, stderr, sums};

const SHORT: &str = "--generations 1 --max-calls 60 --population 2 --debate-agents 2";

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run `just test-live`"))
}

fn ollama() -> String {
    format!(
        "--backend ollama --endpoint {} --model {}",
        setting("LIVE_OLLAMA"),
        setting("LIVE_MODEL")
    )
}

fn llamacpp() -> String {
    format!("--backend llamacpp --endpoint {}", setting("LIVE_LLAMACPP"))
}

fn anthropic() -> String {
    format!("--backend anthropic --endpoint {}", setting("LIVE_LLAMACPP"))
}

fn assert_real_and_whole(run: &Finished, backend: &str) {
    let summary = run.summary();
    assert_eq!(summary["model"]["backend"], backend);
    assert_eq!(summary["simulated"], false);
    assert!(summary["sealed"]["n"].as_u64().unwrap() >= 10);
    for role in ["solver", "debate", "improver"] {
        assert!(summary["cost_by_role"][role]["reply_tokens"].as_u64().unwrap() > 0, "{role}");
    }
    println!("{}", run.stdout);
}

#[test]
#[ignore = "needs real servers: just test-live"]
fn llama_server_runs_the_starter_suite() {
    let desktop = Desktop::new();
    assert_real_and_whole(
        &desktop.run(&format!("{} --suite starter --max-reply-tokens 16 {SHORT}", llamacpp())),
        "llamacpp",
    );
}

#[test]
#[ignore = "needs real servers: just test-live"]
fn the_anthropic_backend_runs_verifies_and_is_extended() {
    let desktop = Desktop::new();
    let run = desktop.run(&format!(
        "{} --suite starter --max-reply-tokens 16 {SHORT} --no-examples",
        anthropic()
    ));
    assert_real_and_whole(&run, "anthropic");
    let extended = desktop.resume("--generations 2 --max-calls 130");
    let phases = extended.summary()["phases"].take();
    assert_eq!(phases[1]["sealed"]["n"], phases[0]["sealed"]["n"]);
    assert_eq!(desktop.verify()["checked"]["sealed_tests"], 2);
}

#[test]
#[ignore = "needs real servers: just test-live"]
fn ollama_runs_on_rows() {
    let rows =
        env::var("LIVE_DATA").map_or_else(|_| sums(60), |file| fs::read_to_string(file).unwrap());
    let desktop = Desktop::new();
    let run = desktop
        .write("rows", rows)
        .run(&format!("{} --data rows --max-reply-tokens 256 {SHORT}", ollama()));
    assert_real_and_whole(&run, "ollama");
}

#[test]
#[ignore = "needs real servers: just test-live"]
fn a_gguf_file_runs_on_a_started_server_and_in_process() {
    for backend in ["llamacpp", "embedded"] {
        let desktop = Desktop::new();
        let flags =
            format!("--backend {backend} --gguf-path {} --suite starter", setting("LIVE_GGUF"));
        let mut command = desktop.command(&format!("run {flags} --max-reply-tokens 16 {SHORT}"));
        command
            .env("PATH", setting("PATH"))
            .envs([("LLAMA_ARG_THREADS", "1"), ("RAYON_NUM_THREADS", "1")]);
        assert_real_and_whole(&desktop.finish(command), backend);
    }
}

#[test]
#[ignore = "needs real servers: just test-live"]
fn a_solver_on_ollama_works_with_an_improver_on_llama_server() {
    let improver = llamacpp().replace("--", "--improver-");
    let flags = format!("{} {improver} --suite starter --max-reply-tokens 16 {SHORT}", ollama());
    let desktop = Desktop::new();
    let run = desktop.run(&flags);
    assert!(run.stderr.contains("on llamacpp, context"), "{}", run.stderr);
    assert_real_and_whole(&run, "ollama");
}

#[test]
#[ignore = "needs real servers: just test-live"]
fn the_openai_backend_knows_both_servers() {
    for (variable, backend) in [("LIVE_OLLAMA", "ollama"), ("LIVE_LLAMACPP", "llamacpp")] {
        let flags = format!(
            "--backend openai --endpoint {}/v1 --model {}",
            setting(variable),
            setting("LIVE_MODEL")
        );
        let desktop = Desktop::new();
        let run =
            desktop.run(&format!("{flags} --task destination --generations 0 --max-calls 25"));
        assert_eq!(run.summary()["model"]["backend"], backend);
        assert_eq!(run.summary()["sealed"]["n"], 10);
    }
}

#[test]
#[ignore = "needs real servers: just test-live"]
fn no_server_cuts_a_long_prompt_or_hides_a_cut_reply() {
    for server in [ollama(), llamacpp(), anthropic()] {
        let desktop = Desktop::new();
        let long = "1 2 3 4 5 6 7 8 9 0 ".repeat(500);
        desktop.write("long.csv", format!("input,target\n{long}1,2\n{long}2,3\n"));
        let cut = "--task word-problems --instances 4 --max-reply-tokens 1";
        for (flags, finish) in [("--data long.csv", Finish::Overflow), (cut, Finish::Truncated)] {
            let eval = format!("eval {server} {flags}");
            let finishes =
                desktop.finish(desktop.command(&eval)).sealed_events().into_iter().filter_map(
                    |event| match event {
                        Event::Call { call, reply, .. } if call.role == Role::Solver => {
                            Some(reply.finish)
                        }
                        _ => None,
                    },
                );
            let finishes: Vec<Finish> = finishes.collect();
            assert!(
                !finishes.is_empty() && finishes.iter().all(|f| *f == finish),
                "{server}: {finishes:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs real servers: just test-live"]
fn every_backend_refuses_an_unknown_model() {
    for server in [ollama(), llamacpp(), anthropic()] {
        let output = Desktop::new()
            .command(&format!("run {server} --improver-model absent"))
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(stderr(&output).contains(&setting("LIVE_MODEL")), "{}", stderr(&output));
    }
}

#[test]
#[ignore = "needs real servers: just test-live"]
fn both_servers_hold_the_judge_to_its_schema() {
    for flags in [ollama(), llamacpp()] {
        let desktop = crate::documents::desktop();
        let command = format!("improve draft.md --intent Persuade --lens ooda --loops 0 {flags}");
        let summary = desktop.finish(desktop.command(&command)).summary();
        assert_eq!(summary["cost_by_role"]["judge"]["calls"], 1);
        assert_eq!(summary["document"]["original"]["marks"].as_array().unwrap().len(), 6);
    }
}

/// The model is too small to call a tool when told how, so the row shows it several calls first.
#[test]
#[ignore = "needs real servers: just test-live"]
fn every_server_takes_tools_and_results_and_returns_a_call() {
    let mut row = crate::conversations::openai_row("Lima");
    let turns = ["Oslo", "Rome", "Cairo", "Paris", "Lima"].into_iter().flat_map(|city| {
        [
            json!({"role": "user", "content": format!("Weather in {city}?")}),
            json!({"role": "assistant", "tool_calls": [crate::conversations::call(city, city)]}),
            json!({"role": "tool", "tool_call_id": city, "content": "Mild."}),
            json!({"role": "assistant", "content": "It is mild."}),
        ]
    });
    row["messages"] = turns.take(18).collect();
    let through_openai =
        ollama().replacen("ollama", "openai", 1).replace(" --model", "/v1 --model");
    for server in [ollama(), llamacpp(), anthropic(), through_openai] {
        let desktop = Desktop::new();
        desktop.write("row.jsonl", row.to_string());
        let eval = desktop.finish(desktop.command(&format!("eval {server} --data row.jsonl")));
        assert!(eval.stderr.contains("native calls"), "{server}: {}", eval.stderr);
        let replies = eval.sealed_events().into_iter().filter_map(|event| match event {
            Event::Call { reply, .. } => Some(reply.text),
            _ => None,
        });
        // The model writes tagged JSON, so only a call that the server parsed is in this form.
        assert_eq!(Vec::from_iter(replies), [r#"weather(city="Lima")"#], "{server}");
    }
}
