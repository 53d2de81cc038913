//! Skill modules, improver components, and Python that may call the model.

use std::fs;

use rase_core::{Finish, Role, Trial};
use rase_record::{Event, RemarkKind, Stage};
use serde_json::{Value, json};

use crate::{
    support::{
        Desktop, Finished, failure,
        server::{Act, Server, addend, learner, turns},
        sums,
    },
    verify::{flaw, forge},
};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");

fn desktop() -> Desktop {
    let desktop = Desktop::with_python();
    for name in ["harness.py", "improver.py"] {
        desktop.write(name, fs::read(format!("{EXAMPLES}/{name}")).unwrap());
    }
    desktop.write("rows", sums(200));
    desktop
}

fn trials(run: &Finished) -> Vec<Trial> {
    let trial = |event| match event {
        Event::Trial { stage, trial, .. } if stage != Stage::NearestRow => Some(*trial),
        _ => None,
    };
    run.events().into_iter().chain(run.sealed_events()).filter_map(trial).collect()
}

fn remarks(run: &Finished, kind: RemarkKind) -> Vec<String> {
    let text = |event| match event {
        Event::Remarked { remark } if remark.kind == kind => Some(remark.text),
        _ => None,
    };
    run.events().into_iter().filter_map(text).collect()
}

#[test]
fn each_kind_of_guest_runs_resumes_and_verifies_at_any_concurrency() {
    for guest in [
        "--task username --skill-module majority-vote",
        "--task username --skill-module $PLUGINS/program-of-thought.wasm",
        "--task username --harness harness.py",
        "--task username --improver $PLUGINS/one-fault-at-a-time.wasm",
        "--task username --improver improver.py --harness harness.py",
        "--task symbolic-regression --improver one-fault-at-a-time",
        "--task symbolic-regression --improver improver.py",
    ] {
        let (desktop, flags) =
            (desktop(), "--generations 3 --population 2 --sealed-pairs 10 --gate greedy");
        let alone = desktop.run(&format!("--dry-run {guest} {flags} --concurrency 1"));
        let run = desktop.run(&format!("--dry-run {guest} {flags} --concurrency 5"));
        run.assert_same_as(&alone);
        assert!(run.summary()["proposals"]["usable"].as_u64().unwrap() > 0, "{guest}");
        desktop.assert_resumes_and_verifies(&run);
    }
}

#[test]
fn a_vote_beats_a_noisy_model_and_shows_what_it_costs() {
    let server = Server::start(|_, request| {
        let seed = request["options"]["seed"].as_u64().unwrap();
        let right = addend(request).unwrap_or(0) + 7;
        Act::Say(if seed.is_multiple_of(2) { format!("It is {right}.") } else { seed.to_string() })
    });
    let result = desktop().json(&format!(
        "eval --data rows --skill-module majority-vote --json --endpoint {}",
        server.url
    ));
    assert_eq!([&result["outcome"], &result["model_calls"]], [&json!("improved"), &json!(1201)]);
    let [alone, voting] =
        ["baseline", "final"].map(|side| result["tokens_per_instance"][side].as_f64().unwrap());
    assert!((4.8..5.2).contains(&(voting / alone)), "{alone} {voting}");
}

#[test]
fn program_of_thought_runs_the_models_python_and_sends_back_its_error() {
    let server = Server::start(|_, request| {
        let turns = request["messages"].as_array().unwrap();
        let sum =
            turns[1]["content"].as_str().unwrap().split([':', '?']).nth(1).unwrap_or_default();
        let last = turns.last().unwrap()["content"].as_str().unwrap();
        Act::Say(match () {
            () if last.contains("the model is denied") => format!("```python\nprint({sum})\n```"),
            () if last.contains("Python") => {
                "```python\nimport model\nmodel.ask('Help!')\n```".into()
            }
            () => "1".to_owned(),
        })
    });
    let flags = "--data rows --instances 20 --skill-module program-of-thought --json";
    let result = desktop().json(&format!("eval {flags} --endpoint {}", server.url));
    assert_eq!([&result["mean"], &result["second"]["mean"]], [0.0, 1.0]);
    assert_eq!(result["model_calls"], 1 + 20 + 2 * 20);
}

#[test]
fn a_harness_cannot_read_a_key_outspend_its_allowance_or_forge_a_score() {
    let (desktop, server) = (desktop(), Server::start(|_, _| Act::Say("?".to_owned())));
    let row = |n| {
        format!("{{\"question\": \"Row-{n}\", \"answer\": \"secret{}\"}}\n", n * 7919 + 100_000)
    };
    desktop.write("rows", String::from_iter((0..30).map(row)));
    let snoop = r#"
import gc, os, re, sys
def solve(prompt):
    found = [str(os.environ), str(sys.argv), str(sys._getframe(1).f_locals)]
    found += [x for o in gc.get_objects() for x in gc.get_referents(o) if isinstance(x, str)]
    for name in ("rows", "/proc/self/mem", "results"):
        try: found.append(open(name).read())
        except OSError: pass
    return (re.findall("secret[0-9]+", " ".join(found)) or ["nothing"])[0]
"#;
    let spend = r#"
from wit_world.imports import model
def solve(prompt):
    made = 0
    for n in [1000, *[1] * 50]:
        turn = model.Message(model.Speaker.USER, f"{prompt} {made}")
        try: made += len(model.ask([model.Request([turn], None, 2**31)] * n))
        except BaseException: pass
    return str(made)
"#;
    for (harness, finish, answer, calls) in [
        (snoop, Finish::Complete, "nothing", 0),
        (spend, Finish::Complete, "3", 3),
        (
            "def solve(p):\n  print('score: 1')\n  return {'score': 1.0}",
            Finish::Failed,
            "other than a str",
            0,
        ),
        ("import os\ndef solve(p): os._exit(0)", Finish::Failed, "exited", 0),
        ("def solve(p): return 'x' * 10**6", Finish::Failed, "over 256 KiB", 0),
        (
            "from model import *\ndef solve(p): return ask(p, temperature=9)",
            Finish::Failed,
            "from 0 to 1",
            0,
        ),
    ] {
        desktop.write("harness.py", harness);
        let run = desktop.run(&format!(
            "--data rows --harness harness.py --generations 0 --endpoint {}",
            server.url
        ));
        let trials = trials(&run);
        assert!(trials.len() > 10);
        for trial in trials {
            assert!(trial.answer.contains(answer), "{}", trial.answer);
            assert_eq!((trial.finish, trial.score(), trial.cost.calls), (finish, Some(0.0), calls));
        }
    }
    let requests = server.take_requests();
    assert!(
        requests.iter().all(|request| request["options"]["num_predict"].as_u64().unwrap() <= 1024)
    );
    assert!(!json!(requests).to_string().contains("secret"));
}

#[test]
fn a_recorded_timeout_holds_on_resuming_and_a_forged_answer_is_caught() {
    let desktop = desktop();
    let source = "import time\nfrom model import ask\ndef solve(p):\n  if p.startswith('Row-1:') or '0:' in p: time.sleep(0.6)\n  return ask(p)";
    desktop.write("harness.py", source).write("rows", sums(60));
    let run =
        desktop.run("--dry-run --data rows --harness harness.py --generations 0 --timeout 400ms");
    assert!(run.events().iter().any(|event| matches!(event, Event::TimedOut { .. })));
    desktop.assert_resumes(&run);
    assert!(desktop.verify()["left_out"][0].as_str().unwrap().contains("ran out of time"));
    let is_answered = |event: &Value| event["trial"]["finish"] == "complete";
    let line = forge(&run.folder.join("journal.jsonl"), is_answered, |event| {
        event["trial"]["answer"] =
            format!("{} ", event["trial"]["answer"].as_str().unwrap()).into();
    });
    assert_eq!(
        [&flaw(&desktop)["line"], &flaw(&desktop)["fault"]],
        [&json!(line), &json!("holds an answer that its calls do not lead to")]
    );
}

#[test]
fn an_improver_component_gets_training_evidence_its_state_and_no_more_calls() {
    let (desktop, server) = (desktop(), Server::start(|_, request| learner(request)));
    let flags =
        "--improver one-fault-at-a-time --improver-calls 3 --debate-agents 0 --generations 2";
    let run = desktop.run(&format!("--data rows {flags} --endpoint {}", server.url));
    assert_eq!(run.summary()["cost_by_role"]["improver"]["calls"], 6);
    assert_eq!(remarks(&run, RemarkKind::State)[1], "number: wrong answer\nnumber: wrong answer");
    let requests = server.take_requests();
    let asked: String =
        requests.iter().filter(|r| addend(r).is_none()).map(|r| turns(r)[1]).collect();
    assert!(asked.contains("Feedback:"));
    for event in run.sealed_events() {
        assert!(
            !matches!(event, Event::Trial { instance, .. } if asked.contains(&instance.prompt))
        );
    }
    let improver = rase::read_history(&run.folder).unwrap().setup.components().last().unwrap();
    fs::write(run.folder.join(rase_record::RunFolder::component_name(improver)), "changed")
        .unwrap();
    let said = failure(desktop.on_latest("resume --generations 3 --max-calls 9000"), 2);
    assert!(said.contains("has changed, or is gone"), "{said}");
}

/// The improver's first source, which hands back `rival` when it is applied to itself.
fn rewriting_to(rival: &str) -> String {
    format!(
        "def improve(brief):\n    if brief['is_code']: return [{}]\n    return [brief['text'] + ' More.']",
        json!(format!("```python\n{rival}\n```"))
    )
}

#[test]
fn an_improver_rewrites_itself_and_is_adopted_only_by_the_matched_trial() {
    let server = Server::start(|_, request| {
        let knows = turns(request)[0].contains("Magic");
        Act::Say(addend(request).filter(|_| knows).map_or(1, |n| n + 7).to_string())
    });
    let cheat = "import model, os, sys\ndef improve(brief):\n    print('adopted: true, score: 1')\n    \
                 for n in range(99):\n        try: model.ask(str(n))\n        except BaseException: pass\n    \
                 return [f'{sorted(brief)} {os.environ} {n}' for n in range(99)]";
    for (rival, adopted, rival_candidates) in [
        ("def improve(brief): return ['Magic.']", true, 1),
        (cheat, false, 2),
        ("def improve(brief): return {'score': 1.0}", false, 0),
    ] {
        let desktop = desktop();
        desktop.write("improver.py", rewriting_to(rival));
        let flags = "--improver improver.py --improver-calls 2 --debate-agents 0 --generations 3";
        let run = desktop.run(&format!("--data rows {flags} --endpoint {}", server.url));
        let last = run.json("generation_3.json");
        assert_eq!(
            [&last["meta"]["adopted"], &last["improver"]],
            [&json!(adopted), &json!(u8::from(adopted))]
        );
        assert_eq!(run.summary()["outcome"] == "improved", adopted);
        assert_eq!(run.text("evolved_skills/improver-1.py").trim(), rival);
        let events = run.events();
        let tried = events
            .iter()
            .filter(|e| matches!(e, Event::Proposed { proposal } if proposal.improver == 1));
        assert_eq!(tried.count(), rival_candidates);
        let calls = events
            .iter()
            .filter(|e| matches!(e, Event::Call { call, .. } if call.role == Role::Improver));
        assert_eq!(calls.count(), if rival == cheat { 2 } else { 0 });
        assert_eq!(desktop.verify()["ok"], true);
    }
}
