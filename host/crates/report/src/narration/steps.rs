//! Every event in words, for stepping through a run.

use rase_core::{
    Judgement, Message, Reply, Trial,
    text::{clip, counted, one_line, rough_time},
};
use rase_record::{Event, Remark, Setup};
use serde::Serialize;
use serde_json::json;

use super::narrate;
use crate::History;

const BRIEF_BYTES: usize = 120;

/// A value's name in the journal.
fn name_of(value: &impl Serialize) -> String {
    let value = json!(value);
    value.as_str().or(value["type"].as_str()).unwrap_or_default().replace('-', " ")
}

/// Describes any event, in full or briefly. The event must already have been applied to `history`.
pub fn describe_event(event: &Event, history: &History, is_full: bool) -> String {
    // Quoted lines get a prefix, so that a model's text cannot be mistaken for the host's output.
    let quote = |text: &str| match is_full {
        true => text.lines().map(|line| format!("\n  | {line}")).collect(),
        false => format!(" {}", clip(&one_line(text), BRIEF_BYTES)),
    };
    let description = match event {
        Event::Started { setup, .. } => describe_start(setup),
        Event::Call { call, reply: Reply { text, prompt_tokens, reply_tokens, .. }, .. } => {
            let turn = |message: &Message| {
                format!("\n  {}:{}", name_of(&message.role), quote(&message.text_with_calls()))
            };
            let asked: String =
                call.request.messages.iter().filter(|_| is_full).map(turn).collect();
            let reply = if is_full { "\n  reply" } else { "" };
            format!(
                "{} call, {prompt_tokens} + {reply_tokens} tokens{asked}{reply}:{}",
                name_of(&call.role),
                quote(text)
            )
        }
        Event::Trial { stage, trial, .. } => {
            let Trial { artifact, task, judgement, .. } = &**trial;
            let found = match judgement {
                Judgement::Verdict(verdict) => {
                    format!("{:.2}:{}", verdict.score, quote(&verdict.feedback))
                }
                Judgement::Broken(cause) => format!("not scored:{}", quote(cause)),
            };
            format!("{} trial of {} on {task}, {found}", name_of(stage), artifact.short())
        }
        Event::Remarked { remark: Remark { kind, text } } => {
            format!("{}:{}", name_of(kind), quote(text))
        }
        Event::Debated { transcript } => {
            let turns =
                transcript.iter().map(|turn| format!("\n  {}:{}", turn.agent, quote(&turn.text)));
            format!("debate{}", String::from_iter(turns))
        }
        Event::ImproverAdopted { improver } => {
            format!("improver {}:{}", improver.version, quote(&improver.prompt))
        }
        Event::Raced { placings } => {
            let placed = placings.iter().map(|placing| {
                format!("{} {:.2}", placing.artifact.short(), placing.comparable_score())
            });
            format!("race: {}", Vec::from_iter(placed).join(", "))
        }
        Event::GenerationBegan { number: 0 } => "the baseline is measured".to_owned(),
        Event::Forecast { seconds } => format!("forecast: roughly {}", rough_time(*seconds)),
        Event::ChampionReplaced { champion } => format!("the champion is now {}", champion.short()),
        Event::SealedCall { cost, .. } => {
            format!("call of the final test, {}", counted(cost.tokens(), "token"))
        }
        Event::Halted { resource } => format!("halted by {resource}"),
        Event::Aborted { cause } => format!("aborted:{}", quote(cause)),
        Event::Finished { outcome, .. } | Event::Rechecked { outcome, .. } => {
            format!("finished: {outcome}")
        }
        event => narrate(event, history).unwrap_or_else(|| name_of(event)),
    };
    description.trim().to_owned()
}

fn describe_start(setup: &Setup) -> String {
    let (Setup { settings, tasks, .. }, model) = (setup, setup.named_model());
    let label = if setup.is_simulated() { "SIMULATED: no real model was used.\n" } else { "" };
    let subject = match (&settings.document, &settings.judging) {
        (Some(document), Some(judging)) => {
            format!(
                "{}, by the lens {}\nIntent: {}",
                document.file_name,
                judging.lens.id,
                one_line(&document.intent)
            )
        }
        _ if let Some(data) = setup.data.as_ref().filter(|_| tasks.is_empty()) => {
            data.file_name.clone()
        }
        _ => Vec::from_iter(tasks.iter().map(|task| task.id.as_str())).join(", "),
    };
    format!("{label}{model}, under {}, on {subject}", settings.machinery.proposing)
}
