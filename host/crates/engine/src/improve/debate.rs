//! Agents critique the leader independently, then read and answer each other.

use rase_core::{
    Call, Finish, Reply,
    text::{clip, one_line},
};
use rase_record::{DebateTurn, Event};

use super::prompts::{AGENTS, Voice};
use crate::{Desk, error::Halt};

/// A lone agent has nobody to answer.
fn rounds(agents: usize) -> u32 {
    agents.min(2) as u32
}

pub(super) fn calls(agents: usize) -> u64 {
    agents as u64 * u64::from(rounds(agents))
}

/// Returns each agent's last word, without repeats.
pub(super) async fn hold(
    desk: &mut Desk<'_>,
    voice: &Voice,
    evidence: &str,
    agents: usize,
    generation: u32,
) -> Result<Vec<String>, Halt> {
    let panel = &AGENTS[..agents];
    let mut transcript = Vec::new();
    // What the others get to read of each agent's latest turn.
    let mut heard: Vec<DebateTurn> = Vec::new();
    for round in 0..rounds(agents) {
        let calls: Vec<Call> =
            panel.iter().map(|agent| voice.debate(evidence, agent, &heard, generation)).collect();
        for (agent, reply) in panel.iter().zip(desk.consult(&calls).await?) {
            let turn = |text: String| DebateTurn { agent: agent.name.clone(), round, text };
            let said = clip(&whole_sentences(&reply), voice.turn_bytes(agents));
            if !said.is_empty() {
                heard.retain(|earlier| earlier.agent != agent.name);
                heard.push(turn(said));
            }
            transcript.push(turn(reply.text));
        }
    }
    if !transcript.is_empty() {
        desk.record(Event::Debated { transcript })?;
    }
    let mut advice: Vec<String> = Vec::new();
    for turn in heard {
        if !advice.contains(&turn.text) {
            advice.push(turn.text);
        }
    }
    Ok(advice)
}

/// A turn that was cut off keeps the sentences that it finished, if any.
fn whole_sentences(reply: &Reply) -> String {
    let text = one_line(&reply.text);
    match text.rfind(". ").filter(|_| reply.finish != Finish::Complete) {
        Some(end) => text[..=end].to_owned(),
        None => text,
    }
}
