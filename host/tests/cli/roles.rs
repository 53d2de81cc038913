//! Each role may have its own server, key, thinking and reply cap.

use rase_core::Role;
use rase_record::Event;
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers::any};

use crate::support::{
    Desktop, failure,
    server::{Act, Server, addend, learner},
    sums, text_under,
};

const SHORT: &str = "run --data rows --generations 2 --max-calls 200";

fn desktop() -> Desktop {
    let desktop = Desktop::new();
    desktop.write("rows", sums(60));
    desktop
}

/// An OpenAI-compatible server of one model `m`, whose replies name `weights`.
async fn hosted(weights: &'static str) -> MockServer {
    let server = MockServer::start().await;
    let serve = move |request: &Request| {
        let reply = match request.body_json::<Value>().map(|body| learner(&body)) {
            Ok(Act::Say(text)) => {
                json!({"model": weights, "choices": [{"message": {"content": text}}]})
            }
            _ => json!({"data": [{"id": "m"}]}),
        };
        ResponseTemplate::new(200).set_body_json(reply)
    };
    Mock::given(any()).respond_with(serve).mount(&server).await;
    server
}

async fn bodies(server: &MockServer) -> Vec<Value> {
    let requests = server.received_requests().await.unwrap();
    requests.iter().filter_map(|request| request.body_json().ok()).collect()
}

/// Each distinct `authorization` that the server got.
async fn keys_seen(server: &MockServer) -> Vec<Option<String>> {
    let requests = server.received_requests().await.unwrap();
    let key =
        |request: &Request| Some(request.headers.get("authorization")?.to_str().ok()?.to_owned());
    let mut keys = Vec::from_iter(requests.iter().map(key));
    keys.dedup();
    keys
}

#[tokio::test]
async fn a_local_solver_works_with_an_improver_on_another_backend() {
    let (solver, improver) = (Server::start(|_, request| learner(request)), hosted("big").await);
    let desktop = desktop();
    let mut command = desktop.command(&format!(
        "{SHORT} --endpoint {} --context 2048 --improver-backend openai --improver-endpoint {}/v1 \
         --improver-key-env OWN --improver-context 50000 --improver-think --improver-reply-tokens 777",
        solver.url,
        improver.uri()
    ));
    command.env("OWN", "own-secret").env("OPENAI_API_KEY", "other-secret");
    let run = desktop.finish(command);
    let sends = format!("to the improver at {}, on this machine: training rows", improver.uri());
    assert!(run.stderr.contains(&sends), "{}", run.stderr);
    assert!(run.stderr.contains("Improver: m on openai, context 50000"), "{}", run.stderr);

    let to_solver = solver.take_requests();
    assert_eq!(to_solver.iter().filter(|request| addend(request).is_none()).count(), 1);
    let to_improver = bodies(&improver).await;
    assert!(to_improver.len() > 4);
    for request in &to_improver[1..] {
        assert_eq!(request["max_tokens"], 777);
        assert_eq!(request["reasoning_effort"], "medium");
    }
    let shown = json!(to_improver).to_string();
    assert!(shown.contains("Row-"));
    for event in run.sealed_events() {
        let Event::Trial { instance, .. } = event else { continue };
        assert!(!shown.contains(instance.prompt.lines().next().unwrap()));
    }
    assert_eq!(keys_seen(&improver).await, [Some("Bearer own-secret".to_owned())]);
    assert!(!text_under(&run.folder, "components").contains("secret"));
    assert_eq!(desktop.verify()["ok"], true);
}

#[tokio::test]
async fn two_servers_with_one_models_name_stay_apart_and_only_the_first_gets_the_usual_key() {
    let (solver, improver, moved) = (hosted("a").await, hosted("b").await, hosted("b").await);
    let desktop = desktop();
    let mut command = desktop.command(&format!(
        "{SHORT} --backend openai --endpoint {}/v1 --improver-endpoint {}/v1",
        solver.uri(),
        improver.uri()
    ));
    command.env("OPENAI_API_KEY", "secret");
    let run = desktop.finish(command);
    assert_eq!(keys_seen(&solver).await, [Some("Bearer secret".to_owned())]);
    assert_eq!(keys_seen(&improver).await, [None]);
    let is_probe =
        |event: &&Event| matches!(event, Event::Call { call, .. } if call.role == Role::Probe);
    assert_eq!(run.events().iter().filter(is_probe).count(), 2);

    desktop
        .resume(&format!("--generations 3 --max-calls 400 --improver-endpoint {}/v1", moved.uri()));
    assert_ne!(bodies(&moved).await.len(), 0);
    assert_eq!(desktop.verify()["checked"]["sealed_tests"], 2);
}

#[test]
fn a_roles_faults_name_its_own_flags() {
    let (solver, desktop) = (Server::start(|_, request| learner(request)), desktop());
    let improver = Server::start(|_, _| Act::Status(401, "{}".to_owned()));
    desktop.write("policy.toml", format!("endpoints = ['{}']", solver.url));
    let run = format!("{SHORT} --endpoint {} --improver-endpoint {}", solver.url, improver.url);
    for (flags, wanted) in [
        ("--policy policy.toml", "] with --improver-endpoint"),
        ("--improver-key-env UNSET", "the variable that --improver-key-env names is not set"),
        ("--improver-backend embedded", "Name the server's kind with --improver-backend"),
    ] {
        let said = failure(desktop.command(&format!("{run} {flags}")), 2);
        assert!(said.contains(wanted), "{said}");
    }
    assert_eq!(improver.take_requests().len(), 0);
    let said = failure(desktop.command(&run), 2);
    assert!(said.contains("name that with --improver-key-env"), "{said}");
}

#[test]
fn one_simulated_role_labels_the_whole_run() {
    let (solver, desktop) = (Server::start(|_, request| learner(request)), desktop());
    let flags = format!("{SHORT} --endpoint {} --improver-backend dry-run", solver.url);
    let run = desktop.finish(desktop.command(&flags));
    assert_eq!(run.summary()["simulated"], true);
    assert!(run.stderr.contains("The solver is real, but"), "{}", run.stderr);
    desktop.assert_resumes_and_verifies(&run);
}

#[test]
fn a_role_that_shares_the_solvers_model_cannot_be_moved_alone() {
    let (solver, desktop) = (Server::start(|_, request| learner(request)), desktop());
    desktop.finish(desktop.command(&format!("{SHORT} --endpoint {}", solver.url)));
    let said =
        failure(desktop.on_latest("resume --generations 3 --max-calls 400 --improver-rpm 9"), 2);
    assert!(said.contains("improver has no model of its own"), "{said}");
}
