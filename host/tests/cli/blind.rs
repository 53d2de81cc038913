//! The evaluators against answers that models wrote and labelled without sight of their source.
//!
//! Each line of `fixtures/blind-answers.jsonl` names an instance, and has an answer and its label.
//! For a task that sends probes, it also has the replies of a model that was shown only the probes.

use std::fs;

use rase_core::{EvaluationStep, Finish, JudgeResponse, Level, Reply, Source};
use rase_sandbox::Limits;
use serde::Deserialize;

use crate::support::{FIXTURES, shipped};

#[derive(Deserialize)]
struct Labelled {
    task: String,
    level: Level,
    seed: u64,
    right: bool,
    answer: String,
    #[serde(default)]
    replies: Vec<String>,
}

#[tokio::test]
async fn the_marks_agree_with_the_labels_but_for_the_known_few() {
    let tasks = shipped(Limits::default()).await;
    let lines = fs::read_to_string(format!("{FIXTURES}/blind-answers.jsonl")).unwrap();
    let mut errors = Vec::new();
    for line in lines.lines() {
        let Labelled { task: id, level, seed, right, answer, replies } =
            serde_json::from_str(line).unwrap();
        let task = tasks.iter().find(|task| task.info().id == id).unwrap();
        let instance = task.generate(&Source::Drawn { seed, level }).await.unwrap();
        let verdict = match task.begin_evaluation(&instance, &answer).await {
            EvaluationStep::Ended(verdict) => verdict,
            _ => {
                let replies = replies.iter().map(|text| Reply::unpaid(text, Finish::Complete));
                task.finish_evaluation(
                    &instance,
                    &answer,
                    JudgeResponse::Replies(replies.collect()),
                )
                .await
            }
        };
        if verdict.unwrap().success != right {
            errors.push(format!("{id} {seed} {}", if right { "failed" } else { "passed" }));
        }
    }
    assert_eq!(lines.lines().count(), 576);
    assert_eq!(
        errors,
        [
            "metric-design 7000 passed",
            "prompt-repair 7008 passed",
            "system-prompt 7004 passed",
            "system-prompt 7006 passed"
        ]
    );
}
