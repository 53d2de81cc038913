//! The loop's rules, read off the journals of simulated runs.

use std::collections::{HashMap, HashSet};

use rase_core::{Artifact, Call, Role};
use rase_model::simulated::ability;
use rase_record::{Event, Stage};

use crate::support::{Desktop, Finished, component, dry_run, dry_run_with_python};

fn calls(run: &Finished, role: Role) -> Vec<Call> {
    let call = |event| if let Event::Call { call, .. } = event { Some(call) } else { None };
    run.events().into_iter().filter_map(call).filter(|call| call.role == role).collect()
}

fn best(run: &Finished) -> Artifact {
    Artifact::from_text(&run.text(run.summary()["best_artifact"].as_str().unwrap()))
}

#[test]
fn a_default_run_finds_a_true_gain_within_1500_calls() {
    let (_desktop, run) = dry_run("--task username");
    let (summary, best) = (run.summary(), best(&run));
    assert!(summary["model_calls"].as_u64().unwrap() <= 1500);
    assert_eq!(summary["outcome"], "improved");
    assert_eq!(summary["gate_confirmed"], true);
    let truth = ability(&best.text, best.examples.len()) - ability("", 0);
    let [low, high] = ["low", "high"].map(|end| summary["sealed"][end].as_f64().unwrap());
    assert!((low..=high).contains(&truth), "{truth} is outside {low} to {high}");
}

#[test]
fn concurrency_changes_nothing_but_speed() {
    let flags = "--generations 3 --max-tokens 400000 --concurrency";
    let [one, many] = [1, 16].map(|width| dry_run_with_python(&format!("{flags} {width}")));
    one.1.assert_same_as(&many.1);
}

#[test]
fn budgets_are_never_exceeded_and_the_seal_is_still_paid_for() {
    for (flag, limit, spent, reason) in [
        ("--max-calls", 40, "model_calls", "call-budget"),
        ("--max-calls", 333, "model_calls", "call-budget"),
        ("--max-tokens", 9_000, "total_tokens", "token-budget"),
        ("--max-tokens", 120_000, "total_tokens", "token-budget"),
    ] {
        let (_desktop, run) = dry_run(&format!("--task starter {flag} {limit}"));
        let summary = run.summary();
        assert!(summary[spent].as_u64().unwrap() <= limit, "{summary}");
        assert!(summary["sealed"]["n"].as_u64().unwrap() >= 10, "{summary}");
        assert_eq!(summary["stop_reason"], reason);
    }
}

#[test]
fn a_stage_that_the_budget_cannot_afford_is_named() {
    let (_desktop, run) = dry_run("--suite starter --max-calls 55");
    assert!(
        run.stderr.contains("cannot afford validation")
            && run.stderr.contains("the debate is skipped")
    );
    assert!(calls(&run, Role::Debate).is_empty());
    assert!(run.stdout.contains("decides alone") || run.stdout.contains("not needed"));
}

#[test]
fn where_no_skill_matters_the_search_stops_at_a_plateau_and_claims_nothing() {
    let desktop = Desktop::new();
    desktop.write("flat.wasm", component::task("flat", "(f64.const 0.5)"));
    let run = desktop.run("--dry-run --plugins flat.wasm");
    let summary = run.summary();
    assert_eq!([&summary["stop_reason"], &summary["outcome"]], ["plateau", "no-movement"]);
    assert_eq!(summary["accepted"], 0);
    assert!(run.stdout.contains("Validation: not needed"));
}

#[test]
fn agents_critique_alone_then_answer_each_other_and_feed_the_proposals() {
    let (_desktop, run) = dry_run("--suite starter --generations 1 --debate-agents 4");
    let requests: Vec<String> = calls(&run, Role::Debate)
        .into_iter()
        .map(|c| c.request.messages[1].content.clone())
        .collect();
    assert_eq!(requests.iter().collect::<HashSet<_>>().len(), 8);
    let transcript = run.json("generation_1.json")["debate"].clone();
    let said = |turn: usize| transcript[turn]["text"].as_str().unwrap();
    let proposal = calls(&run, Role::Improver).remove(0).request.messages.remove(1).content;
    for agent in 0..4 {
        assert!(requests[..4].iter().all(|request| !request.contains(said(agent))));
        assert!(requests[4..].iter().all(|request| request.contains(said(agent))));
        assert!(proposal.contains(said(4 + agent)));
    }
    assert!(calls(&dry_run("--suite starter --debate-agents 0").1, Role::Debate).is_empty());
}

#[test]
fn an_improver_is_adopted_only_by_winning_and_signs_its_candidates() {
    let mut verdicts = HashSet::new();
    for seed in 0..6 {
        let (_desktop, run) =
            dry_run(&format!("--task username --max-calls 2500 --generations 9 --seed {seed}"));
        let (mut generation, mut in_office) = (0, 0);
        for event in run.events() {
            match event {
                Event::GenerationBegan { number } => generation = number,
                Event::MetaTried { trial } => {
                    assert_eq!((generation % 3, trial.incumbent), (0, in_office));
                    assert_eq!(
                        trial.adopted,
                        trial.scores.is_some_and(|pair| pair.difference() > 0.0)
                    );
                    in_office = trial
                        .challenger
                        .filter(|_| trial.adopted)
                        .map_or(in_office, |new| new.version);
                    verdicts.insert(trial.adopted);
                }
                Event::Proposed { proposal } if generation % 3 > 0 => {
                    assert_eq!(proposal.improver, in_office)
                }
                _ => {}
            }
        }
    }
    assert_eq!(verdicts.len(), 2, "both fates must have been seen");
    assert!(calls(&dry_run("--task username --generations 3 --no-meta").1, Role::Meta).is_empty());
}

#[test]
fn splits_never_meet_and_the_search_sees_training_alone() {
    let (_desktop, run) = dry_run_with_python("--generations 4");
    let mut stages: HashMap<String, Stage> = HashMap::new();
    let mut test_trials = HashSet::new();
    for event in run.events().into_iter().chain(run.sealed_events()) {
        if let Event::Trial { stage, trial, .. } = event {
            let stage = if stage == Stage::MetaTrial { Stage::Race } else { stage };
            assert_eq!(*stages.entry(trial.prompt.clone()).or_insert(stage), stage);
            if matches!(stage, Stage::Gate | Stage::Seal) {
                assert!(
                    test_trials.insert((trial.prompt, trial.artifact)),
                    "an instance was used twice"
                );
            }
        }
    }
    assert_eq!(stages.values().map(|stage| format!("{stage:?}")).collect::<HashSet<_>>().len(), 5);
    for call in calls(&run, Role::Solver) {
        let [_, shown @ .., asked] = call.request.messages.as_slice() else { panic!() };
        for example in shown.iter().step_by(2) {
            assert!(stages[&example.content] == Stage::Race && example != asked);
        }
    }
}

#[test]
fn the_greedy_gate_crowns_every_leader_and_confirms_none() {
    let (_desktop, run) = dry_run("--task username --generations 4 --gate greedy");
    let changes = (1..=4)
        .filter(|n| run.json(&format!("generation_{n}.json"))["change"]["leader_changed"] == true);
    assert_eq!(run.summary()["accepted"], changes.count());
    assert!(run.summary()["accepted"] != 0 && run.summary()["gate_confirmed"] == false);
    assert!(!run.events().iter().any(|event| matches!(event, Event::GateTested { .. })));
}

#[test]
fn in_a_small_context_evidence_and_examples_are_fitted() {
    let (_desktop, run) = dry_run_with_python("--generations 3 --context 2048");
    let overflowed = |event: &Event| matches!(event, Event::Call { reply, .. } if reply.finish == rase_core::Finish::Overflow);
    assert!(!run.events().iter().any(overflowed));
    assert!(
        calls(&run, Role::Debate)
            .iter()
            .all(|call| call.request.messages[1].content.contains("Feedback:"))
    );
}

#[test]
fn the_fixed_system_text_leads_every_request_and_never_evolves() {
    let desktop = Desktop::new();
    desktop.write("system.txt", "House rules.");
    let run = desktop.run("--dry-run --suite starter --system system.txt");
    assert!(
        calls(&run, Role::Solver)
            .iter()
            .all(|c| c.request.messages[0].content.starts_with("House rules.\n\n"))
    );
    assert!(!best(&run).text.contains("House rules."));
}

#[test]
fn a_wide_search_fills_a_server_and_decides_the_same_at_any_concurrency() {
    let run = |concurrency: usize| {
        let flags = "--task username --width 64 --max-calls 700";
        dry_run(&format!("{flags} --concurrency {concurrency}"))
    };
    let ((_serial, serial), (_parallel, parallel)) = (run(1), run(64));
    serial.assert_same_as(&parallel);
    // The calls between two other events go to the server together.
    let events = serial.events();
    let is_call = |event: &Event| matches!(event, Event::Call { .. });
    let batches = events.split(|event| !is_call(event)).filter(|batch| batch.len() >= 48);
    let in_full_batches: usize = batches.map(<[Event]>::len).sum();
    let all = events.iter().filter(|event| is_call(event)).count();
    assert!(2 * in_full_batches > all, "{in_full_batches} of {all}");
}
