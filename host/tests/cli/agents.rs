//! Environments: their episodes, their limits, and what the search learns from them.

use std::fs;

use rase_core::{
    Artifact, Finish, Judgement, Level, Role, Source, Trial,
    environment::{Action, Episode, MAX_OBSERVATION_BYTES, ParsedAction},
    episode,
};
use rase_record::Event;
use rase_sandbox::Limits;
use serde_json::{Value, json};

use crate::{
    support::{
        Desktop, Finished, PLUGINS, dry_run_with_python, failure, sandbox,
        server::{Act, Server, turns},
    },
    verify::{flaw, forge},
};

pub const TEMPLATE: &str = include_str!("../../../sdk/templates/python-environment/task.py");
const DESK: &str = "--task returns-desk --level easy";

pub fn trials(events: Vec<Event>) -> Vec<Trial> {
    let trial = |event| if let Event::Trial { trial, .. } = event { Some(*trial) } else { None };
    events.into_iter().filter_map(trial).collect()
}

/// Looks the order up, and then follows whichever rule its instructions have. Without one it refunds.
pub fn clerk(request: &Value) -> Act {
    let [system, last] = turns(request);
    let mut words = last.split(|c: char| !c.is_ascii_digit());
    let Some(order) = words.find(|word| word.len() == 5).filter(|_| system.contains("look_up("))
    else {
        return Act::Say("Be careful.".to_owned());
    };
    let applies = |(condition, tool): &(&str, &str)| {
        last.contains(condition) && system.contains(&format!("is {condition}, call {tool}"))
    };
    let tool = match [("damaged", "exchange"), ("used", "refuse")].iter().find(|rule| applies(rule))
    {
        _ if !last.starts_with("Result:") => "look_up",
        Some((_, tool)) => tool,
        None => "refund",
    };
    Act::Say(format!("{tool}('{order}')\nResult: an imagined one"))
}

/// Evaluates a Python environment on one instance, with a model that gives these `replies` in turn.
pub fn play(desktop: &Desktop, flags: &str, replies: &[&str]) -> (Finished, Trial) {
    let replies = Vec::from_iter(replies.iter().map(ToString::to_string));
    let server = Server::start(move |_, request| {
        let turn = request["messages"].as_array().unwrap().len() / 2 - 1;
        match replies.get(turn).map_or("I give up.", String::as_str) {
            cut if cut.ends_with('…') => Act::SayCut(cut.to_owned()),
            reply => Act::Say(reply.to_owned()),
        }
    });
    let command = format!("eval --plugins task.py --instances 1 {flags} --endpoint {}", server.url);
    let run = desktop.finish(desktop.command(&command));
    let trial = trials(run.sealed_events()).remove(0);
    (run, trial)
}

pub fn results(trial: &Trial) -> Vec<String> {
    episode::read(&trial.answer).unwrap().into_iter().map(|turn| turn.result).collect()
}

#[test]
fn the_suite_passes_its_check_in_which_no_unskilled_agent_reaches_a_tenth() {
    let reviews = Desktop::with_python().json("plugin check --json $PLUGINS/agents.wasm");
    let reviews = reviews["tasks"].as_array().unwrap();
    assert_eq!(reviews.len(), 4);
    for review in reviews {
        assert_eq!([&review["faults"], &review["warnings"]], [&json!([]); 2], "{review}");
        assert_eq!(review["unskilled"].as_array().unwrap().len(), 3);
    }
}

#[tokio::test]
async fn at_each_level_an_oracle_scores_1_and_another_instances_oracle_under_a_tenth() {
    let (sandbox, _) = sandbox(Limits::default()).await;
    for task in
        sandbox.load(&fs::read(format!("{PLUGINS}/agents.wasm")).unwrap(), None).await.unwrap()
    {
        let max_turns = task.info().max_turns.filter(|turns| *turns <= 8).unwrap();
        for level in Level::ALL {
            let (mut earlier, mut borrowed) = (Vec::new(), 0.0);
            for seed in 0..100 {
                let instance = task.generate(&Source::Drawn { seed, level }).await.unwrap();
                let score = async |script: &[Action]| {
                    let started = Episode::start(task.environment().unwrap(), &instance, max_turns);
                    let mut episode = started.await.unwrap();
                    for action in script {
                        if !episode.is_over() {
                            let parsed = ParsedAction::of(&action.to_string(), &episode.tools);
                            episode.play(&parsed).await.unwrap();
                        }
                    }
                    episode.verdict().await.unwrap().score
                };
                let oracle =
                    Action::script(&task.samples(&instance).await.unwrap().good[0]).unwrap();
                assert_eq!(score(&oracle).await, 1.0, "{}", instance.prompt);
                borrowed += score(&std::mem::replace(&mut earlier, oracle)).await;
            }
            assert!(borrowed < 10.0, "{} at {level}: {borrowed} of 100", task.info().id);
        }
    }
}

#[test]
fn a_run_on_the_suite_resumes_and_verifies_and_its_examples_stay_with_their_task() {
    let (desktop, run) = dry_run_with_python(
        "--suite agents --max-calls 900 --protect benign-request --protect-margin 0.5",
    );
    assert_eq!(run.summary()["suite"], "agents");
    assert!(run.text("report.html").contains(r#"<h2 id="episodes">"#));
    let mut with_examples = 0;
    for event in run.events() {
        let Event::Call { call, .. } = event else { continue };
        let messages = json!(call.request.messages[1..]).to_string();
        if call.role == Role::Solver {
            let marks = ["A customer writes", "The house has", "Search the memos", "clean(rows)"];
            let count = marks.iter().filter(|mark| messages.contains(**mark)).count();
            assert_eq!(
                count,
                usize::from(call.request.messages[0].content.contains("these tools"))
            );
            with_examples +=
                usize::from(marks.iter().any(|mark| messages.matches(mark).count() > 2));
        }
    }
    assert!(with_examples > 0);
    desktop.assert_resumes_and_verifies(&run);
}

#[test]
fn the_search_learns_a_policy_that_only_feedback_reveals_and_the_improver_reads_whole_episodes() {
    let (desktop, server) = (Desktop::with_python(), Server::start(|_, request| clerk(request)));
    let flags = format!(
        "{DESK} --model smol:1.7b --max-calls 1500 --generations 6 --endpoint {}",
        server.url
    );
    let run = desktop.run(&flags);
    let summary = run.summary();
    assert_eq!(
        (&summary["outcome"], &summary["sealed"]["final"]),
        (&json!("improved"), &json!(1.0))
    );
    assert!(run.stderr.contains("called in lines of text"), "{}", run.stderr);
    assert!(trials(run.events()).iter().all(|trial| !trial.answer.contains("imagined")));

    let requests = server.take_requests();
    let proposal =
        requests.iter().map(|request| turns(request)[1]).find(|it| it.contains("What it did"));
    let (failure, success) =
        proposal.unwrap().split_once("A similar problem, which it got right").unwrap();
    for episode in [failure, success] {
        assert!(
            episode.contains("Action: look_up(order=")
                && episode.contains("Result: The return is settled.")
        );
    }

    let candidates = run.events().into_iter().filter_map(|event| match event {
        Event::Proposed { proposal } => proposal.candidate,
        _ => None,
    });
    let retrieving = Vec::from_iter(candidates.filter(|skill| skill.nearest_episodes == Some(2)));
    assert_eq!(Artifact::from_text(&retrieving[0].to_string()), retrieving[0]);
    assert!(retrieving[0].examples.len() > 2);
    desktop.write("skill.md", retrieving[0].to_string());
    desktop
        .stdout(&format!("eval {DESK} --skill skill.md --instances 1 --endpoint {}", server.url));
    let last = server.take_requests().pop().unwrap();
    assert_eq!(last["messages"].to_string().matches("A customer writes").count(), 3);
}

#[test]
fn a_budget_never_cuts_an_episode_and_the_run_is_the_same_at_any_concurrency() {
    let server = Server::start(|_, request| clerk(request));
    let run = |flags: &str| {
        let desktop = Desktop::with_python();
        let run = desktop.run(&format!("{DESK} {flags} --endpoint {}", server.url));
        let calls = run.events().into_iter().filter_map(|event| match event {
            Event::Call { call, .. } if call.role == Role::Solver => {
                call.request.messages.last().cloned()
            }
            _ => None,
        });
        let (mut lasts, mut firsts) = (0, 0);
        calls.for_each(|turn| {
            *if turn.content.starts_with("Result") { &mut lasts } else { &mut firsts } += 1
        });
        assert_eq!(firsts, lasts, "{flags}");
        (desktop, run)
    };
    let (_kept, alone) = run("--max-tokens 90000 --concurrency 1");
    assert!(alone.events().iter().any(|event| matches!(event, Event::Halted { .. })));
    assert!(alone.summary()["total_tokens"].as_u64().unwrap() <= 90_000);
    assert_eq!(
        trials(run("--max-tokens 90000 --concurrency 5").1.events()),
        trials(alone.events())
    );
    run("--max-calls 333");
}

#[test]
fn verify_replays_every_step() {
    let changes: [fn(&mut Value); 3] = [
        |event| {
            event["trial"]["answer"] = event["trial"]["answer"]
                .as_str()
                .unwrap()
                .replace("Result: The", "Result: A")
                .into()
        },
        |event| event["trial"]["judgement"]["verdict"]["feedback"] = "Splendid.".into(),
        |event| event["calls"].as_array_mut().unwrap().reverse(),
    ];
    for change in changes {
        let (desktop, run) = dry_run_with_python(&format!("{DESK} --generations 0"));
        let count = trials(run.events()).len() + trials(run.sealed_events()).len();
        assert_eq!(desktop.verify()["checked"]["verdicts"], count);
        let line =
            forge(&run.folder.join("journal.jsonl"), |event| event["type"] == "trial", change);
        assert_eq!(flaw(&desktop)["line"], line);
    }
}

#[test]
fn a_malformed_action_is_an_observation_and_the_turns_are_limited() {
    let desktop = Desktop::with_python();
    desktop.write("task.py", TEMPLATE);
    let (_, trial) =
        play(&desktop, "", &["pick()", "read_note(number='x')", "I think that…", "Hello."]);
    let told = results(&trial);
    let starts = [
        "There is no tool pick",
        "The call failed: `number` must be",
        "Your reply ended",
        "Nothing happens",
    ];
    assert_eq!(told.len(), 4);
    told.iter().zip(starts).for_each(|(told, start)| assert!(told.starts_with(start), "{told}"));
    assert_eq!((trial.score(), trial.finish, trial.cost.calls), (Some(0.0), Finish::Complete, 4));
    assert_eq!(desktop.verify()["left_out"], json!([]));
    assert_eq!(play(&desktop, "--calls-per-instance 2", &[]).1.cost.calls, 2);
}

#[test]
fn an_environment_gets_nothing_and_its_faults_break_only_the_trial() {
    let with_tool = |body: &str| {
        let desktop = Desktop::with_python();
        let tool = format!(
            "    @tool\n    def act(self, safe: Safe) -> str:\n        {body}\n\n    def verdict"
        );
        desktop.write("task.py", TEMPLATE.replace("    def verdict", &tool));
        let (_, trial) = play(&desktop, "--fuel 3e9 --timeout 3s", &["act()"]);
        (desktop.verify()["left_out"].take(), trial)
    };
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let secret = tempfile::NamedTempFile::new().unwrap();
    for (body, cause) in [
        (&*format!("return open({:?}).read()", secret.path()), "Error"),
        (&format!("import socket; socket.create_connection(('127.0.0.1', {port}))"), "Error"),
        ("import os; return os.environ['RASE_CACHE_DIR']", "KeyError"),
        ("while True: pass", "ran out of fuel"),
        ("return str(len(bytearray(1 << 30)))", "memory"),
        ("import os; os._exit(0)", "exited"),
        ("safe.code = 'x' * 300_000; return 'Done.'", "a state of over 256 KiB"),
        ("return 7", "must be a str"),
        ("import time; time.sleep(600)", "ran out of time"),
    ] {
        let (left_out, trial) = with_tool(body);
        let Judgement::Broken(said) = &trial.judgement else { panic!("{body}: {trial:?}") };
        assert!(said.to_lowercase().contains(&cause.to_lowercase()), "{body}: {said}");
        assert_eq!(left_out == json!([]), !body.contains("sleep"), "{body}: {left_out}");
    }
    assert!(listener.accept().is_err());
    let told = results(&with_tool("return 'x' * 100_000").1).remove(0);
    assert!(told.len() < MAX_OBSERVATION_BYTES + 10 && told.contains("[…]"));
}

#[test]
fn what_cannot_work_with_an_environment_is_refused() {
    let desktop = Desktop::with_python();
    desktop.write("long.py", TEMPLATE.replace("max_turns = 4", "max_turns = 51"));
    for (flags, expected) in [
        ("--plugins long.py", "51 turns for `my-task`. Give from 1 to 50"),
        ("--task household --skill-module majority-vote", "`household` is an environment"),
        ("--task household --tool-calls native", "has no native tool calls"),
    ] {
        let error = failure(desktop.command(&format!("run --dry-run {flags}")), 2);
        assert!(error.contains(expected), "{error}");
    }
}
