//! Runs guests that call the model, round by round.
//!
//! In a round, every unfinished guest runs until it asks or ends. Then all their questions go to
//! the model client in the guests' order, so the ledger sees the same order at any concurrency.

use futures::future::BoxFuture;
use rase_core::{
    Call, Chat, Cost, Digest, Fault, InnerCall, Limit, Message, Reply, Request, Role, Speaker,
    guest::{Question, Step, Transcript},
    in_parallel,
    split::SplitName,
    template::Template,
};
use rase_record::Event;

use super::{client::ModelClient, reply_cap};
use crate::error::StageError;

/// This message names no limit, because a resumed run allows more time and must record the same
/// text.
const OUT_OF_TIME: &str = "it ran out of time (--timeout raises the limit)";

/// How a guest's questions become calls.
pub(crate) struct CallPolicy {
    pub role: Role,
    pub allowance: u32,
    pub temperature: f64,
    /// The default and the maximum length of a reply, in tokens.
    pub reply_tokens: (u32, u32),
    pub think: bool,
    /// The length that the user set for every reply, with any thinking.
    pub fixed_reply_tokens: Option<u32>,
    pub first_sample: u32,
    pub subject: Option<String>,
}

pub(crate) struct GuestSession<T> {
    pub policy: CallPolicy,
    pub run: Box<dyn Fn(Transcript) -> BoxFuture<'static, Step<T>>>,
}

pub(crate) struct Conversation<T> {
    /// The guest's result. An error is worded to follow "it failed, as".
    pub ended: Result<T, String>,
    pub keys: Vec<Digest>,
    pub cost: Cost,
    pub inner_calls: Vec<InnerCall>,
}

struct Progress<T> {
    ended: Option<Result<T, String>>,
    requests: Vec<Digest>,
    keys: Vec<Digest>,
    replies: Vec<Reply>,
    inner_calls: Vec<InnerCall>,
}

/// Adds a system turn if there is none, because servers differ in their default one.
fn with_system_turn(mut messages: Vec<Message>) -> Vec<Message> {
    if messages.first().is_none_or(|first| first.role != Speaker::System) {
        messages.insert(0, Message::system(Template::PLAIN_SYSTEM));
    }
    messages
}

fn describe_fault(fault: Fault) -> String {
    if is_timeout(&fault) { OUT_OF_TIME.to_owned() } else { fault.to_string() }
}

fn is_timeout(fault: &Fault) -> bool {
    matches!(fault, Fault::Limit(Limit::Time(_)))
}

impl CallPolicy {
    /// Turns a question into a call. `earlier` has the hashes of this guest's requests so far.
    fn call(&self, question: Question, earlier: &mut Vec<Digest>) -> Call {
        let (default_tokens, max_tokens) = self.reply_tokens;
        let tokens =
            question.max_reply_tokens.map_or(default_tokens, |requested| requested.min(max_tokens));
        let request = Request {
            messages: with_system_turn(question.messages),
            temperature: question.temperature.unwrap_or(self.temperature),
            max_reply_tokens: reply_cap(self.fixed_reply_tokens, tokens, self.think),
            think: self.think,
            schema: question.schema,
            tools: question.tools,
        };
        let hash = Digest::of(&request);
        let repeats = earlier.iter().filter(|known| **known == hash).count() as u32;
        earlier.push(hash);
        let (sample, subject) = (self.first_sample.wrapping_add(repeats), self.subject.clone());
        let Question { simulated_reply, turn, .. } = question;
        Call { sample, subject, simulated_reply, turn, ..Call::new(self.role, request) }
    }
}

pub(crate) async fn drive_guests<T: Send + 'static>(
    client: &mut ModelClient<'_>,
    split: SplitName,
    sessions: &[GuestSession<T>],
) -> Result<Vec<Conversation<T>>, StageError> {
    let start = |_| Progress {
        ended: None,
        requests: vec![],
        keys: vec![],
        replies: vec![],
        inner_calls: vec![],
    };
    let mut all: Vec<Progress<T>> = sessions.iter().map(start).collect();
    for round in 0.. {
        let mut running =
            Vec::from_iter((0..all.len()).filter(|&index| all[index].ended.is_none()));
        if running.is_empty() {
            break;
        }
        let recorded = client.recorded_timeouts(split, round);
        let is_replay = recorded.is_some();
        let mut timed_out = recorded.unwrap_or_default();
        timed_out.retain(|index| running.contains(index));
        running.retain(|index| !timed_out.contains(index));
        let runs = running.iter().map(|&index| {
            let GuestSession { policy, run } = &sessions[index];
            let (replies, allowance) = (all[index].replies.clone(), policy.allowance as usize);
            run(Transcript { replies, allowance, is_replay })
        });
        let (mut askers, mut calls) = (Vec::new(), Vec::new());
        for (&index, step) in running.iter().zip(in_parallel(runs).await) {
            match step {
                Step::Ended(Err(fault)) if is_timeout(&fault) => timed_out.push(index),
                Step::Ended(ended) => all[index].ended = Some(ended.map_err(describe_fault)),
                Step::Asks(questions) => {
                    for question in questions {
                        askers.push(index);
                        calls.push(sessions[index].policy.call(question, &mut all[index].requests));
                    }
                }
            }
        }
        if !timed_out.is_empty() {
            timed_out
                .iter()
                .for_each(|&index| all[index].ended = Some(Err(OUT_OF_TIME.to_owned())));
            client.record_in(split, Event::TimedOut { round, places: timed_out })?;
        }
        let answered = client.ask(&calls, split).await?;
        for ((index, mut call), (key, reply)) in askers.into_iter().zip(calls).zip(answered) {
            let prompt = call.request.messages.pop().map(|turn| turn.content).unwrap_or_default();
            all[index].inner_calls.push(InnerCall { prompt, reply: reply.text.clone() });
            all[index].keys.push(key);
            all[index].replies.push(reply);
        }
    }
    let finish = |Progress { ended, keys, replies, inner_calls, .. }: Progress<T>| Conversation {
        ended: ended.expect("no round is left"),
        keys,
        inner_calls,
        cost: replies.iter().map(Reply::cost).sum(),
    };
    Ok(all.into_iter().map(finish).collect())
}

/// Replays a guest on recorded `exchanges`, each the hash of a request's chat and its reply.
/// Returns `None` if the guest does not make exactly those requests.
pub(crate) async fn replay<T>(
    run: impl Fn(Transcript) -> BoxFuture<'static, Step<T>>,
    allowance: u32,
    exchanges: Vec<(Digest, Reply)>,
) -> Option<Result<T, String>> {
    let (mut replies, mut exchanges) = (Vec::new(), exchanges.into_iter());
    loop {
        let known =
            Transcript { replies: replies.clone(), allowance: allowance as usize, is_replay: true };
        match run(known).await {
            Step::Ended(ended) => {
                return exchanges.next().is_none().then(|| ended.map_err(describe_fault));
            }
            Step::Asks(questions) => {
                for question in questions {
                    let (messages, tools) = (with_system_turn(question.messages), question.tools);
                    let asked = Digest::of(&Chat { messages, tools });
                    let (_, reply) = exchanges.next().filter(|(hash, _)| *hash == asked)?;
                    replies.push(reply);
                }
            }
        }
    }
}
