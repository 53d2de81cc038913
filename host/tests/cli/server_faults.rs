//! No fault of a server becomes a score or a gain.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use rase_record::Event;
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers::any};

use crate::support::{
    Desktop, failure,
    server::{Act, Server, addend, learner, turns},
    sums,
};

fn desktop() -> Desktop {
    let desktop = Desktop::new();
    desktop.write("rows", sums(40)).write("a.md", "Add.").write("b.md", "Add them up.");
    desktop
}

fn right(request: &Value) -> String {
    addend(request).map_or("OK".to_owned(), |n| (n + 7).to_string())
}

fn ollama_reply(model: &str, message: Value, reason: &str) -> Act {
    let body = json!({"model": model, "message": message, "done": true, "done_reason": reason});
    Act::Status(200, body.to_string())
}

#[test]
fn a_change_of_model_stops_the_run_until_the_first_is_back() {
    let is_back = Arc::new(AtomicBool::new(false));
    let seen_back = is_back.clone();
    let server = Server::start(move |count, request| {
        let model = if count < 10 || seen_back.load(Relaxed) { "first" } else { "second" };
        ollama_reply(model, json!({ "content": right(request) }), "stop")
    });
    let desktop = desktop();
    let eval = desktop.command(&format!("eval --data rows --endpoint {}", server.url));
    for command in [Some(eval), None] {
        let said = failure(command.unwrap_or_else(|| desktop.on_latest("resume")), 1);
        assert!(said.contains("changed its model from `first` to `second`"), "{said}");
    }
    is_back.store(true, Relaxed);
    assert_eq!(desktop.resume("").summary()["sealed"]["n"], 40);
    assert_eq!(desktop.verify()["ok"], true);
}

#[test]
fn a_refused_row_is_named_and_counts_against_the_challenger() {
    // Only the first skill is refused, so scoring that as wrong would give the second a gain.
    let server = Server::start(|_, request| match (turns(request)[0], addend(request)) {
        ("Add.", Some(6)) => Act::Status(400, r#"{"error": "content_filter"}"#.to_owned()),
        _ => Act::Say(right(request)),
    });
    let desktop = desktop();
    let result = desktop
        .json(&format!("eval --data rows --skill a.md b.md --json --endpoint {}", server.url));
    assert_eq!(result["comparison"]["gain"], 0.0);
    assert_eq!(
        result["notes"],
        json!([
            "The server refused row 7. A refusal counts against the challenger.",
            "In the final test, 1 of 80 trials were refused by the server; another --model may take them."
        ])
    );
    assert_eq!(desktop.verify()["ok"], true);
}

#[test]
fn a_row_that_always_fails_in_unknown_words_is_refused_and_a_server_that_does_stops_the_run() {
    let aborted = r#"{"message": {"content": ""}, "error": "no"}"#;
    for (status, body) in [(400, "Nope."), (500, "Oops."), (200, aborted)] {
        let eval = |fails: fn(Option<u64>, usize) -> bool| {
            let server = Server::start(move |count, request| match fails(addend(request), count) {
                true => Act::Status(status, body.to_owned()),
                false => Act::Say(right(request)),
            });
            format!("eval --data rows --json --retries 2 --endpoint {}", server.url)
        };
        let result = desktop().json(&eval(|row, _| row == Some(6)));
        assert_eq!(
            result["notes"][0],
            "The server refused row 7. A refusal counts against the challenger."
        );
        let said = failure(desktop().command(&eval(|_, count| count > 9)), 1);
        assert!(said.contains("rase-host resume"), "{said}");
    }
}

#[test]
fn the_check_of_a_refusal_stays_within_the_budget() {
    let server = Server::start(|_, request| match addend(request) {
        Some(_) => Act::Status(400, "Nope.".to_owned()),
        None => Act::Say("word ".repeat(700)),
    });
    let desktop = desktop();
    let flags = "--data rows --instances 10 --max-reply-tokens 900";
    let eval = |tokens| format!("eval {flags} --max-tokens {tokens} --endpoint {}", server.url);
    let said = failure(desktop.command(&eval(8000)), 1);
    assert!(said.contains("a larger --max-tokens or --max-cost"), "{said}");
    // Each of these replies has 876 tokens.
    let answered = server.take_requests().iter().filter(|one| addend(one).is_none()).count();
    assert!((3..=9).contains(&answered), "{answered}");
    desktop.stdout(&eval(90_000));
}

#[test]
fn a_model_that_cannot_stop_thinking_gets_room_and_the_record_says_so() {
    let server = Server::start(|_, request| {
        let fits = request["options"]["num_predict"].as_u64().unwrap() > 2000;
        let content = if fits { right(request) } else { String::new() };
        ollama_reply(
            "m",
            json!({"content": content, "thinking": "Hm."}),
            if fits { "stop" } else { "length" },
        )
    });
    let desktop = desktop();
    let flags = format!("eval --data rows --max-reply-tokens 10 --endpoint {}", server.url);
    let run = desktop.finish(desktop.command(&flags));
    assert!(run.stderr.contains("thinks unasked"), "{}", run.stderr);
    assert_eq!(run.summary()["scores"]["baseline"]["mean"], 1.0);
    let Event::Call { adaptations, .. } = &run.sealed_events()[0] else { panic!() };
    assert_eq!(adaptations, &["the reply's cap is 2058"]);
    assert_eq!(desktop.verify()["ok"], true);
}

#[test]
fn a_baseline_that_is_mostly_cut_off_stops_the_run_before_the_search() {
    let server = Server::start(|_, request| match addend(request) {
        Some(n) if n % 8 != 0 => Act::SayCut("Let me see".to_owned()),
        _ => learner(request),
    });
    let said = failure(desktop().command(&format!("run --data rows --endpoint {}", server.url)), 2);
    assert!(said.contains("the search did not start"), "{said}");
    assert!(said.contains("--max-reply-tokens raises the cap"), "{said}");
    assert!(!said.contains("rase-host resume"), "{said}");
    assert_eq!(
        server.take_requests().iter().filter(|request| addend(request).is_none()).count(),
        1
    );
}

#[tokio::test]
async fn control_characters_in_a_models_name_reach_no_terminal() {
    let server = MockServer::start().await;
    let serve = |request: &Request| match request.body_json::<Value>() {
        Ok(body) if body.get("seed").is_some() => {
            ResponseTemplate::new(400).set_body_string("unknown seed")
        }
        _ => ResponseTemplate::new(200).set_body_json(
            json!({"data": [{"id": "m\r\u{202e}"}], "choices": [{"message": {"content": "4"}}]}),
        ),
    };
    Mock::given(any()).respond_with(serve).mount(&server).await;
    let desktop = desktop();
    let flags = format!("eval --data rows --backend openai --endpoint {}/v1", server.uri());
    let said = desktop.finish(desktop.command(&flags)).stderr;
    assert!(said.contains(r"m\r\u{202e} refuses `seed`"), "{said}");
    assert!(!said.contains(['\r', '\u{202e}']));
}

#[test]
fn an_outage_under_a_time_budget_leaves_a_run_that_can_be_resumed() {
    let is_down = Arc::new(AtomicBool::new(true));
    let down = is_down.clone();
    let server = Server::start(move |number, request| match number > 20 && down.load(Relaxed) {
        true => Act::Status(503, "down".into()),
        false => learner(request),
    });
    let desktop = desktop();
    let run = format!("run --data rows --generations 1 --max-time 20s --endpoint {}", server.url);
    assert!(failure(desktop.command(&run), 1).contains("Gave up"));
    is_down.store(false, Relaxed);
    assert_eq!(desktop.resume("--max-time 1h").summary()["sealed"]["n"], 16);
}
