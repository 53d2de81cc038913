//! Faults that users have met in other optimisers, each with the right result.

use std::collections::HashSet;

use rase_core::{Finish, Role};
use rase_record::{Event, Method, Proposal, Rejection, Stage};
use serde_json::{Value, json};

use crate::{
    data::markers,
    support::{
        Desktop, Finished, failure,
        server::{Act, Server, addend, learner, turns},
        sums,
    },
};

fn run_on(
    rows: String,
    flags: &str,
    script: impl Fn(usize, &Value) -> Act + Send + Sync + 'static,
) -> (Desktop, Finished, Server) {
    let (desktop, server) = (Desktop::new(), Server::start(script));
    let run =
        desktop.write("rows", rows).run(&format!("--data rows {flags} --endpoint {}", server.url));
    (desktop, run, server)
}

fn proposals(run: &Finished) -> Vec<Proposal> {
    let proposal =
        |event| if let Event::Proposed { proposal } = event { Some(proposal) } else { None };
    run.events().into_iter().filter_map(proposal).collect()
}

/// What becomes of a rewrite, where the improver always gives `reply`.
fn rewrite_of(reply: impl Fn() -> Act + Send + Sync + 'static) -> Proposal {
    let script =
        move |_, request: &Value| addend(request).map_or_else(&reply, |_| learner(request));
    let (_desktop, run, _) = run_on(sums(40), "--generations 1", script);
    proposals(&run).into_iter().find(|proposal| proposal.method == Method::Rewrite).unwrap()
}

fn score(row: Value, response: &str, flags: &str) -> Value {
    let desktop = Desktop::with_python();
    desktop
        .write("rows", row.to_string())
        .write("given", json!({ "response": response }).to_string());
    let mut command =
        desktop.command(&format!("score --data rows --responses given --json {flags}"));
    serde_json::from_slice(&command.output().unwrap().stdout).unwrap()
}

#[test]
fn a_proposal_that_ends_in_its_reasoning_is_dropped_as_truncated() {
    let proposal = rewrite_of(|| Act::SayCut("<think>Let me see, the task is".into()));
    assert_eq!((proposal.rejection, proposal.candidate), (Some(Rejection::Truncated), None));
}

#[test]
fn a_draft_inside_the_reasoning_is_not_merged_with_the_proposal() {
    let reply = "<think>```\nA draft.\n```</think>\n```\nAdd them.\n```";
    assert_eq!(rewrite_of(|| Act::Say(reply.into())).candidate.unwrap().text, "Add them.");
}

#[test]
fn a_refusal_is_dropped() {
    let proposal = rewrite_of(|| Act::Say("I can't help with that.".into()));
    assert_eq!((proposal.rejection, proposal.candidate), (Some(Rejection::Refused), None));
}

#[test]
fn a_reply_that_is_all_reasoning_is_malformed_and_names_its_flag() {
    let thinks = |_, request: &Value| match addend(request) {
        Some(n) if n % 4 == 0 => Act::SayCut(format!("<think>It is {}", n + 7)),
        _ => learner(request),
    };
    let (_desktop, run, _) = run_on(sums(40), "--generations 0", thinks);
    let trials = run.json("generation_0.json")["trajectories"].take();
    let thought = trials.as_array().unwrap().iter().find(|trial| trial["reasoning"] != "").unwrap();
    let verdict = &thought["judgement"]["verdict"];
    assert_eq!([&verdict["score"], &verdict["well_formed"]], [&json!(0.0), &json!(false)]);
    assert!(run.stderr.contains("truncated and scored 0; --max-reply-tokens"));
}

#[test]
fn a_null_reply_and_an_overflow_are_recorded_and_the_run_goes_on() {
    let (_desktop, run, _) = run_on(sums(40), "--generations 1", |number, request| match number {
        3 => Act::Status(200, json!({"message": {"content": null}, "done": true}).to_string()),
        4 => Act::Status(400, "the input length exceeds the context length".into()),
        _ => learner(request),
    });
    let trials = run.json("generation_0.json")["trajectories"].as_array().unwrap().clone();
    let silent = trials
        .iter()
        .filter(|trial| trial["answer"] == "")
        .map(|trial| trial["finish"].as_str().unwrap());
    assert_eq!(silent.collect::<HashSet<_>>(), HashSet::from(["complete", "overflow"]));
    assert_eq!(run.summary()["sealed"]["n"], 16);
}

#[test]
fn a_missing_improver_is_refused_before_the_first_task_call() {
    let server = Server::start(|_, request| match request["model"] == "gone" {
        true => Act::Status(404, "model not found".into()),
        false => learner(request),
    });
    let desktop = Desktop::new();
    desktop.write("rows", sums(40));
    for model in ["unlisted", "gone"] {
        let flags = format!("run --data rows --improver-model {model} --endpoint {}", server.url);
        failure(desktop.command(&flags), 2);
        assert!(server.take_requests().iter().all(|request| addend(request).is_none()));
    }
}

#[test]
fn rows_that_share_an_index_never_share_an_answer() {
    let rows = sums(60).replace('{', "{\"id\": 0, ");
    let echo = |_, request: &Value| {
        Act::Say(addend(request).map_or("Add.".into(), |n| (n + 7).to_string()))
    };
    let (_desktop, run, _) = run_on(rows, "--generations 1", echo);
    assert_eq!(run.summary()["generation_scores"], json!([1.0, 1.0]));
    assert_eq!(run.summary()["sealed"]["baseline"], 1.0);
    assert!(
        markers(run.events(), Stage::Race).is_disjoint(&markers(run.sealed_events(), Stage::Seal))
    );
}

#[test]
fn long_traces_are_fitted_to_the_context_with_failures_first() {
    let (_desktop, run, server) =
        run_on(sums(200), "--generations 1 --context 2048", |_, request| {
            let Some(n) = addend(request) else { return learner(request) };
            Act::Say(format!(
                "{} The answer is {}",
                "Well, well. ".repeat(5000),
                if n % 8 == 0 { 1 } else { n + 7 }
            ))
        });
    let requests = server.take_requests();
    let evidence = requests.iter().map(|r| turns(r)[1]).filter(|text| text.contains("Feedback:"));
    let evidence: Vec<&str> = evidence.collect();
    assert!(evidence.len() >= 8 && evidence.iter().all(|text| text.len() < 2 * 2048));
    assert!(evidence[0].split("Feedback:").next().unwrap().trim_end().ends_with("is 1"));
    assert!(
        run.events()
            .iter()
            .all(|e| !matches!(e, Event::Call { reply, .. } if reply.finish != Finish::Complete))
    );
}

#[test]
fn a_skill_cannot_grow_without_end_and_copied_answers_are_flagged() {
    let endless = rewrite_of(|| Act::Say("Be careful. ".repeat(2000)));
    assert_eq!(endless.rejection, Some(Rejection::TooLong));
    let row = |n: usize| {
        format!(
            "{}\n",
            json!({"input": format!("Code of {n}?"), "target": format!("secret-{n}-x")})
        )
    };
    let copies = |_, request: &Value| {
        let words = turns(request)[1].split(|c: char| !c.is_alphanumeric() && c != '-');
        Act::Say(format!(
            "Say {}.",
            words.into_iter().find(|word| word.starts_with("secret-")).unwrap_or("no")
        ))
    };
    let (_desktop, run, _) = run_on((0..40).map(row).collect(), "--generations 1", copies);
    assert!(run.stderr.contains("copies 1 training answer"));
    for proposal in proposals(&run).iter().filter(|proposal| proposal.candidate.is_some()) {
        assert_eq!(proposal.copied_answers.is_empty(), !proposal.method.is_written());
    }
}

#[test]
fn a_strong_baseline_still_has_its_failures_studied_and_its_headroom_reported() {
    let (_desktop, run, server) = run_on(sums(200), "--generations 1", |_, request| {
        addend(request).map_or_else(
            || learner(request),
            |n| Act::Say(if n % 12 == 0 { 1 } else { n + 7 }.to_string()),
        )
    });
    assert!(run.stderr.contains("of headroom"), "{}", run.stderr);
    let shows_a_failure_first = |request: &Value| {
        turns(request)[1].split("Its answer: ").nth(1).is_some_and(|rest| rest.starts_with("1\n"))
    };
    assert!(server.take_requests().iter().any(shows_a_failure_first));
}

#[test]
fn a_budget_of_ten_calls_is_refused_with_the_least_that_works_and_that_is_kept() {
    let (desktop, server) = (Desktop::new(), Server::start(|_, request| learner(request)));
    let flags = format!("--data rows --endpoint {} --max-calls", server.url);
    let said = failure(desktop.write("rows", sums(200)).command(&format!("run {flags} 10")), 2);
    let least: usize = said.trim_end().rsplit(' ').next().unwrap().parse().unwrap();
    assert!(server.take_requests().is_empty());
    assert!(desktop.run(&format!("{flags} {least}")).summary()["sealed"].is_object());
    assert!(server.take_requests().len() <= least);
}

#[test]
fn a_stop_and_a_resume_pay_once_and_other_data_is_refused() {
    let server =
        Server::start(
            |number, request| {
                if number == 60 { Act::Status(401, "no".into()) } else { learner(request) }
            },
        );
    let (desktop, flags) = (Desktop::new(), "--generations 2");
    failure(
        desktop
            .write("rows", sums(60))
            .command(&format!("run --data rows {flags} --endpoint {}", server.url)),
        2,
    );
    assert!(
        failure(desktop.write("rows", sums(61)).on_latest("resume"), 2).contains("are not the 60")
    );
    let resumed = desktop.write("rows", sums(60)).resume("");
    assert_eq!(resumed.summary()["model_calls"], server.take_requests().len() - 1);
    let (_desktop, clean, _) = run_on(sums(60), flags, |_, request| learner(request));
    resumed.assert_same_as(&clean);
}

fn exercise() -> Value {
    let test = "def check(f):\n    assert not abs(f() - 1) > 0.1\n";
    json!({"prompt": "def one():\n", "test": test, "entry_point": "one"})
}

#[test]
fn code_that_never_ends_ends_at_its_fuel() {
    let result = score(exercise(), "    while True: pass", "--fuel 1e9");
    assert!(result["mean"] == 0.0 && result["feedback"].to_string().contains("out of fuel"));
}

#[test]
fn code_that_returns_nan_scores_nothing() {
    assert_eq!(score(exercise(), "    return 1.0", "")["mean"], 1.0);
    assert_eq!(score(exercise(), "    return float('nan')", "")["mean"], 0.0);
}

#[test]
fn an_answer_that_only_starts_with_the_target_is_wrong() {
    for scorer in ["--scorer exact", "--scorer number"] {
        let row = json!({"input": "6 times 7?", "target": "42"});
        let means = ["427", "42"].map(|answer| score(row.clone(), answer, scorer)["mean"].clone());
        assert_eq!(means, [0.0, 1.0]);
    }
}

#[test]
fn a_request_that_never_returns_meets_its_deadline_and_is_sent_again() {
    let stalls_once =
        |number, request: &Value| if number == 5 { Act::Stall } else { learner(request) };
    let (_desktop, run, _) = run_on(sums(40), "--generations 1 --request-timeout 1s", stalls_once);
    assert!(run.stderr.contains("gave no answer within 1s") && run.summary()["sealed"].is_object());
}

#[test]
fn plain_sampling_is_there_as_a_control_on_the_same_budget_and_sealed_rows() {
    let [(_a, evolved, _), (_b, control, server)] = ["", "--no-feedback"].map(|flag| {
        run_on(sums(200), &format!("--max-calls 700 {flag}"), |_, request| learner(request))
    });
    assert_eq!(evolved.summary()["sealed"]["baseline"], control.summary()["sealed"]["baseline"]);
    assert!(
        evolved.summary()["sealed"]["gain"].as_f64() > control.summary()["sealed"]["gain"].as_f64()
    );
    let parents: HashSet<_> = proposals(&control).iter().map(|proposal| proposal.parent).collect();
    assert_eq!(parents.len(), 1);
    let is_blind =
        |request: &Value| addend(request).is_some() || !request.to_string().contains("Row-");
    assert!(server.take_requests().iter().all(is_blind));
    let is_written =
        |e: &Event| matches!(e, Event::Call { call, .. } if call.role == Role::Improver);
    assert!(control.events().into_iter().filter(is_written).count() >= 12);
}

#[test]
fn a_missing_folder_or_an_idle_flag_does_not_pass_in_silence() {
    let desktop = Desktop::new();
    let missing = desktop.command("run --dry-run --skill-module /no-such/majority-vote");
    assert!(failure(missing, 2).contains("is no file"));
    let warns = ["--population 3", "--alpha 0.1"].map(|flag| {
        let run = format!("run --dry-run --task username --challenger b.md {flag}");
        let output = desktop.write("b.md", "Be exact.").command(&run).output().unwrap();
        String::from_utf8_lossy(&output.stderr).contains("runs no search")
    });
    assert_eq!(warns, [true, false]);
}

#[test]
fn a_generator_that_times_out_stops_the_run_and_one_that_traps_is_drawn_again() {
    let outcomes = ["(loop (br 0))", "(unreachable)"].map(|fault| {
        let rarely =
            format!("(if (i64.eqz (i64.rem_u (local.get $seed) (i64.const 16))) (then {fault}))");
        let desktop = Desktop::new();
        desktop.write("t.wasm", crate::support::component::generator("t", &rarely));
        let run = "run --dry-run --plugins t.wasm --generations 1 --fuel 1e15 --timeout 2s";
        let output = desktop.command(run).output().unwrap();
        (output.status.success(), String::from_utf8_lossy(&output.stderr).contains("--timeout"))
    });
    assert_eq!(outcomes, [(false, true), (true, false)]);
}
