//! Each strategy, on what sets it apart. The model is scripted, so every score is known.

use std::sync::atomic::{AtomicUsize, Ordering};

use rase_record::{Event, Method, Proposal, Rejection, RemarkKind};
use serde_json::{Value, json};

use crate::support::{
    Desktop, Finished,
    server::{Act, Server, addend, turns},
    sums,
};

const SKILL: &str = "Add the two numbers.";

fn ids() -> Vec<String> {
    let listed = Desktop::new().json("strategies --json");
    listed.as_array().unwrap().iter().map(|one| one["id"].as_str().unwrap().to_owned()).collect()
}

/// Each "Good" in a skill gets another fifth of the sums right, and "Rest" gets the last two fifths alone.
fn solve(skill: &str, n: u64) -> bool {
    if skill.contains("Rest") { n % 5 > 2 } else { n % 5 <= skill.matches("Good").count() as u64 }
}

struct Played {
    run: Finished,
    /// What the improver's model was asked, in order, and the skills that the solver was sent.
    asked: Vec<String>,
    skills: Vec<String>,
    _desktop: Desktop,
}

/// `say` gets each request to the improver's model, and how many came before it.
fn play(flags: &str, say: impl Fn(&str, usize) -> String + Send + Sync + 'static) -> Played {
    let (desktop, count) = (Desktop::new(), AtomicUsize::new(0));
    let server = Server::start(move |_, request| {
        Act::Say(match (addend(request), turns(request)) {
            (Some(n), [skill, _]) => if solve(skill, n) { n + 7 } else { 1 }.to_string(),
            (None, [_, "Say OK."]) => "OK".to_owned(),
            (None, [_, asked]) => say(asked, count.fetch_add(1, Ordering::SeqCst)),
        })
    });
    desktop.write("rows", sums(200)).write("skill", SKILL);
    let run = desktop.run(&format!(
        "--data rows --skill skill --concurrency 1 --sealed-pairs 10 --endpoint {} --strategy {flags}",
        server.url
    ));
    let (solved, others): (Vec<Value>, _) =
        server.take_requests().into_iter().partition(|r| addend(r).is_some());
    let texts = |requests: &[Value], turn: usize| {
        Vec::from_iter(requests.iter().map(|r| turns(r)[turn].to_owned()))
    };
    Played { run, asked: texts(&others[1..], 1), skills: texts(&solved, 0), _desktop: desktop }
}

fn is_draft(asked: &str) -> bool {
    asked.contains("Address it as")
}

fn is_revision(asked: &str) -> bool {
    asked.starts_with("A writer revises")
}

fn parent(asked: &str) -> &str {
    asked.split("<instructions>\n").nth(1).unwrap().split("\n</").next().unwrap()
}

impl Played {
    fn remarks(&self, kind: RemarkKind) -> Vec<String> {
        let text = |event| match event {
            Event::Remarked { remark } if remark.kind == kind => Some(remark.text),
            _ => None,
        };
        self.run.events().into_iter().filter_map(text).collect()
    }

    fn proposals(&self) -> Vec<Proposal> {
        let proposal =
            |event| if let Event::Proposed { proposal } = event { Some(proposal) } else { None };
        self.run.events().into_iter().filter_map(proposal).collect()
    }

    fn rejections(&self) -> Vec<Option<Rejection>> {
        self.proposals().iter().map(|proposal| proposal.rejection).collect()
    }

    fn drafts_asked(&self) -> Vec<&String> {
        self.asked.iter().filter(|asked| is_draft(asked)).collect()
    }

    fn result(&self) -> String {
        self.run.text(self.run.summary()["best_artifact"].as_str().unwrap()).trim().to_owned()
    }

    fn improvers(&self, generations: u32) -> Vec<Value> {
        (1..=generations)
            .map(|n| self.run.json(&format!("generation_{n}.json"))["improver"].take())
            .collect()
    }
}

#[test]
fn every_strategy_runs_on_a_skill_and_on_a_program_and_resumes_and_verifies() {
    let ids = ids();
    assert_eq!(ids.len(), 10);
    for (id, task) in ids.iter().flat_map(|id| [(id, "username"), (id, "symbolic-regression")]) {
        let desktop = Desktop::with_python();
        let flags = "--generations 3 --population 2 --sealed-pairs 10 --gate greedy";
        let run = desktop.run(&format!("--dry-run --strategy {id} --task {task} {flags}"));
        assert!(run.summary()["proposals"]["usable"].as_u64().unwrap() > 0, "{id} on {task}");
        desktop.assert_resumes_and_verifies(&run);
    }
}

#[test]
fn self_refine_goes_on_from_its_latest_draft_and_keeps_the_best() {
    let played = play("self-refine --generations 3 --population 1", |asked, n| match n {
        1 => format!("{} Good.", parent(asked)),
        _ if is_draft(asked) => format!("{} Filler {n}.", parent(asked)),
        _ => format!("Critique {n}."),
    });
    let last = played.drafts_asked()[2];
    assert_eq!(parent(last), format!("{SKILL} Good. Filler 3."));
    assert!(
        ["Critique 0.", "Critique 2.", "Act on this critique: Critique 4."]
            .iter()
            .all(|c| last.contains(c))
    );
    assert_eq!(played.result(), format!("{SKILL} Good."));
}

#[test]
fn reflexion_drafts_see_five_notes_at_most_and_no_earlier_text() {
    let played = play("reflexion --generations 7 --population 1", |asked, n| {
        if is_draft(asked) { format!("Draft {n}.") } else { format!("Lesson {}.", n / 2) }
    });
    for (generation, asked) in (1..).zip(played.drafts_asked()) {
        assert_eq!(asked.matches("Lesson").count(), generation.min(5));
        assert!(!asked.contains(SKILL) && !asked.contains("Draft") && !asked.contains("Feedback:"));
    }
    let shown = played.run.json("generation_7.json")["remarks"].take();
    assert_eq!(
        shown,
        json!(Vec::from_iter(
            (2..7).map(|n| json!({ "kind": "note", "text": format!("Lesson {n}.") }))
        ))
    );
    assert!(played.asked[2].contains("Draft 1."), "a note is made from the last draft's failures");
}

#[test]
fn textgrad_makes_small_edits_and_shows_those_that_it_drops() {
    let played = play("textgrad --generations 2 --population 1", |_, n| match n {
        1 => format!(
            "<old>two</old><new>Good</new> <old>three</old><new>Good</new> <old>Add</old><new>{}</new>",
            "Good ".repeat(200)
        ),
        3 => "<instructions>Good Good Good.</instructions>".to_owned(),
        4 => "<old>absent</old><new>Good</new>".to_owned(),
        _ => "Blame it.".to_owned(),
    });
    assert_eq!(played.result(), "Add the Good numbers.");
    assert_eq!(played.rejections(), [None, Some(Rejection::NoEdit), Some(Rejection::SpanNotFound)]);
    let dropped = played.remarks(RemarkKind::DroppedEdit);
    assert_eq!(
        dropped[..2],
        ["\"three\" is not in the text exactly once", "\"Add\" would change too much"]
    );
    assert!(played.run.text("report.html").contains("Dropped edit: &quot;three"));
}

#[test]
fn population_breeds_three_different_variants_and_drops_near_copies() {
    let long = "Good. ".to_owned() + &Vec::from_iter((0..40).map(|n| format!("w{n}"))).join(" ");
    let best = long.clone();
    let played = play("population --generations 2", move |_, n| match n {
        0 => long.clone(),
        1 => format!("{long} more"),
        _ => format!("Variant {n}."),
    });
    assert_eq!(played.rejections()[..4], [None, Some(Rejection::NearCopy), None, None]);
    let ways = Vec::from_iter(
        played.asked[..3].iter().map(|asked| asked.split("this way:").nth(1).unwrap()),
    );
    assert!(ways[0] != ways[1] && ways[1] != ways[2] && ways[0] != ways[2]);
    let later = Vec::from_iter(played.proposals()[4..].iter().map(|proposal| proposal.method));
    assert_eq!(later, [Method::Rewrite, Method::Crossover, Method::Rewrite]);
    assert!(parent(&played.asked[5]) == best && played.asked[5].contains("<other>"));
    assert_eq!((played.result(), played.remarks(RemarkKind::Score).len()), (best, 8));
}

#[test]
fn godel_holds_each_prediction_against_its_measurement() {
    let played = play("godel --generations 4 --population 1", |asked, n| match n {
        0 => "It is sure to help.".to_owned(),
        1 | 3 => "Predicted gain: 10%. It must.".to_owned(),
        5 => "Predicted gain: 0.9".to_owned(),
        2 => format!("{} Flat.", parent(asked)),
        _ => format!("{} Good.", parent(asked)),
    });
    assert_eq!(played.rejections(), [Some(Rejection::NoPrediction), None, None, None]);
    let verdicts = [RemarkKind::Refuted, RemarkKind::Upheld, RemarkKind::Overstated];
    assert_eq!(verdicts.map(|kind| played.remarks(kind).len()), [1, 1, 1]);
    assert!(played.asked[3].contains("Refuted, predicted +0.10, measured +0.00"));
    assert_eq!(played.result(), format!("{SKILL} Good. Good."));
}

#[test]
fn stop_applies_its_best_text_to_itself_and_no_critic_sees_it() {
    let say = |asked: &str, n| match n {
        _ if is_revision(asked) => format!("Guide {n}."),
        1 => format!("{} Good.", parent(asked)),
        _ if is_draft(asked) => format!("{} Filler {n}.", parent(asked)),
        _ => "Critique.".to_owned(),
    };
    let played = play("stop --generations 5 --population 1", say);
    assert_eq!(played.improvers(5), [0, 0, 1, 1, 2]);
    let versions = played.remarks(RemarkKind::StrategyText);
    assert!(versions.contains(&"Version 2, from version 0: Guide 9.".to_owned()), "{versions:?}");
    let guided = |asked: &&String| asked.contains("Guide") || asked.contains("The feedback states");
    assert!(played.asked.iter().filter(guided).all(|asked| is_draft(asked) || is_revision(asked)));
    assert!(
        played.drafts_asked()[2].contains("Guide 4.") && !played.skills.concat().contains("Guide")
    );
    assert!(played.run.text("report.html").contains("Guide 4."));
    assert_eq!(play("stop --generations 3 --population 1 --no-meta", say).improvers(3), [0, 0, 0]);
}

#[test]
fn deep_research_passes_on_only_what_the_evidence_bears_out() {
    let played = play("deep-research --generations 1 --population 1", |_, n| {
        let replies = [
            "1. What is asked?\n2. Who asks?\n- How many?\nA fourth?",
            "The assistant answered practice problems.",
            "Pirates from Madagascar.",
            "The assistant answered 98765 practice problems.",
        ];
        replies.get(n).unwrap_or(&"Good.").to_string()
    });
    assert_eq!(
        played.remarks(RemarkKind::NeedsSource),
        ["Who asks? [NEEDS SOURCE]", "How many? [NEEDS SOURCE]"]
    );
    let draft = played.drafts_asked()[0];
    assert!(draft.contains("What is asked? The assistant answered practice problems."));
    assert!(!draft.contains("Pirates") && !draft.contains("98765") && !draft.contains("fourth"));
}

#[test]
fn gepa_breeds_from_a_specialist_and_revises_its_text_after_an_acceptance_only() {
    // So many draws that the specialist, at one chance in five, is among them.
    let played =
        play("gepa --generations 3 --population 24 --max-calls 9000", |asked, n| match n {
            _ if is_revision(asked) => "A new guide.".to_owned(),
            24 => "Good Good.".to_owned(),
            25 => "Rest.".to_owned(),
            _ if is_draft(asked) => format!("Filler {n}."),
            _ => "Reflection.".to_owned(),
        });
    let mut parents =
        Vec::from_iter(played.drafts_asked()[24..48].iter().map(|asked| parent(asked)));
    parents.sort_unstable();
    parents.dedup();
    assert_eq!(parents, ["Good Good.", "Rest."]);
    assert_eq!(played.improvers(3), [0, 1, 1]);
    assert!(
        played
            .asked
            .iter()
            .filter(|asked| asked.contains("new guide"))
            .all(|asked| is_draft(asked))
    );
}

#[test]
fn negative_knowledge_shows_six_records_and_refuses_a_repeat_of_any() {
    let played = play(
        "negative-knowledge --generations 9 --population 1 --patience 20",
        |asked, n| match n {
            16 => format!("{} futile 0 TRY", parent(asked)),
            _ if is_draft(asked) => format!("{} Futile {n} try", parent(asked)),
            _ => "**Cause:** It is vague.\nAlternative: Be exact.".to_owned(),
        },
    );
    let record = &played.remarks(RemarkKind::FailedAttempt)[0];
    assert!(
        record.starts_with("Route: added: Futile 0 try | Observation: the score changed by +0.00")
    );
    assert!(record.ends_with("| Cause: It is vague. | Alternative: Be exact."), "{record}");
    let last = played.drafts_asked()[8];
    assert!(last.matches("A failed attempt.").count() == 6 && !last.contains("Futile 0"));
    let repeat = &played.proposals()[8];
    assert!(matches!(repeat.rejection, Some(Rejection::RepeatedFailure)), "{repeat:?}");
}
