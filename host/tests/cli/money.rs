//! Prices, the cap on cost, and the forecast.

use serde_json::Value;

use crate::support::{
    Desktop, failure,
    server::{Act, Server, learner},
    sums,
};

fn serve() -> (Server, Desktop) {
    let desktop = Desktop::new();
    desktop.write("rows", sums(200));
    (Server::start(|_, request| learner(request)), desktop)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_cap_holds_leaves_the_proof_its_share_and_can_be_raised() {
    let (server, desktop) = serve();
    let flags = format!("--data rows --price solver=10/30 --endpoint {}", server.url);
    let run = desktop.run(&format!("{flags} --max-cost 0.6"));
    let summary = run.summary();
    let costs = summary["cost_by_role"].as_object().unwrap().values();
    let millionths: f64 = costs
        .map(|cost| 10.0 * number(&cost["prompt_tokens"]) + 30.0 * number(&cost["reply_tokens"]))
        .sum();
    assert!((number(&summary["cost"]) - millionths / 1e6).abs() < 1e-9);
    assert!((0.3..=0.6).contains(&number(&summary["cost"])), "{}", summary["cost"]);
    assert_eq!(summary["stop_reason"], "cost-budget");
    assert!(number(&summary["sealed"]["n"]) >= 20.0, "{}", summary["sealed"]);
    assert_eq!(
        desktop.run(&format!("{flags} --max-cost 0.6 --concurrency 1")).summary()["cost"],
        summary["cost"]
    );

    let said = failure(desktop.on_latest("resume --max-cost 0.61"), 2);
    assert!(said.contains("Give at least `--max-cost "), "{said}");
    assert!((0.6..=1.2).contains(&number(&desktop.resume("--max-cost 1.2").summary()["cost"])));
    assert_eq!(desktop.verify()["ok"], true);
}

#[test]
fn a_free_solver_keeps_its_whole_test_when_the_improvers_money_runs_out() {
    let (server, desktop) = serve();
    let run = desktop.run(&format!(
        "--data rows --improver-model smol:1.7b --price improver=10/30 --max-cost 0.1 --endpoint {}",
        server.url
    ));
    let summary = run.summary();
    assert!(run.stderr.contains("The solver has no --price, and counts as free."));
    assert_eq!(summary["stop_reason"], "cost-budget");
    assert!((0.07..=0.1).contains(&number(&summary["cost"])), "{}", summary["cost"]);
    assert_eq!(summary["sealed"]["n"], 80);
}

#[test]
fn a_cap_that_could_not_hold_is_refused() {
    let (server, desktop) = serve();
    let cloud = r#"{"models": [{"name": "qwen2.5:7b", "remote_host": "https://cloud.example"}]}"#;
    let forwarding = Server::with_listing(cloud, |_, _| Act::Reset);
    for (flags, wanted) in [
        ("--max-cost 1".to_owned(), "--max-cost needs --price"),
        ("--price solver=1/1 --price solver=2/2".to_owned(), "two prices"),
        ("--price solver=10/30 --max-cost 0.001".to_owned(), "--max-cost 0.001 cannot pay for"),
        (
            format!("--price solver=1/1 --max-cost 1 --improver-endpoint {}", forwarding.url),
            "cannot cover the improver at https://cloud.example",
        ),
    ] {
        let said = failure(
            desktop.command(&format!("run --data rows --endpoint {} {flags}", server.url)),
            2,
        );
        assert!(said.contains(wanted), "{said}");
    }
    assert_eq!(desktop.any_run(), None);
}

#[test]
fn the_forecast_is_within_a_factor_of_two_and_starts_no_run() {
    for work in ["--data rows --max-calls 500", "--suite starter", "--data rows --generations 2"] {
        let (server, desktop) = serve();
        let flags = format!("{work} --price solver=1/4 --endpoint {}", server.url);
        let plan = desktop.json(&format!("run {flags} --plan --json"));
        assert_eq!(server.take_requests().len(), 6);
        assert!(!desktop.path().join("results").exists());
        let summary = desktop.run(&flags).summary();
        for (forecast, actual) in
            [("calls", "model_calls"), ("tokens", "total_tokens"), ("cost", "cost")]
        {
            let ratio = number(&plan[forecast]) / number(&summary[actual]);
            assert!((0.5..=2.0).contains(&ratio), "{work}: {forecast} is {ratio} times the run's");
        }
    }
}

#[test]
fn a_forecast_sends_no_row_off_the_machine_and_allows_for_a_rate_limit() {
    let cloud = r#"{"models": [{"name": "qwen2.5:7b", "remote_host": "https://cloud.example"}]}"#;
    let (server, (_, desktop)) =
        (Server::with_listing(cloud, |_, request| learner(request)), serve());
    let flags = format!("run --data rows --plan --json --rpm 600 --endpoint {}", server.url);
    let output = desktop.command(&flags).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains("to the solver at https://cloud.example, off this machine"), "{said}");
    assert!(server.take_requests().iter().all(|request| !request.to_string().contains("Row-")));
    let plan: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(number(&plan["seconds"]) >= 0.099 * number(&plan["calls"]), "{plan}");
}
