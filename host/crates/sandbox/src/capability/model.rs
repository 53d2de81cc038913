//! `model`: a guest calls the run's model, up to a maximum number of calls.
//!
//! Nothing here reaches a model. A guest is run against the replies that it has had so far, and is
//! stopped at its first new question. So its work is a function of its input and those replies,
//! which the caller orders, meters and journals, and which anyone can run again.

use rase_core::{
    Finish, Message, Reply, Speaker,
    guest::{Question, Step, Transcript},
};
use wasmtime::{Result, bail};

use crate::{
    Fault,
    guest::Guest,
    wit::skill::rase::plugin::model::{self, Host, Refusal},
};

const MAX_REQUEST_LEN: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Model {
    /// The replies so far, or `None` if the guest may not call the model.
    transcript: Option<Transcript>,
    used: usize,
    unanswered: Vec<Question>,
}

impl Model {
    pub fn new(transcript: Option<Transcript>) -> Self {
        Self { transcript, ..Self::default() }
    }

    /// Whether the guest is still repeating work that an earlier pass has done.
    pub fn is_repeating(&self) -> bool {
        self.transcript.as_ref().is_some_and(|known| self.used < known.replies.len())
    }

    pub fn step<T>(&mut self, ended: Result<T, Fault>) -> Step<T> {
        match std::mem::take(&mut self.unanswered) {
            none if none.is_empty() => Step::Ended(ended),
            questions => Step::Asks(questions),
        }
    }
}

impl Host for Guest {
    fn ask(&mut self, requests: Vec<model::Request>) -> Result<Result<Vec<model::Reply>, Refusal>> {
        let Model { transcript: Some(transcript), used, unanswered } = &mut self.model else {
            return Ok(Err(Refusal::Denied));
        };
        let end = *used + requests.len();
        if end > transcript.allowance {
            return Ok(Err(Refusal::Spent));
        }
        let questions = match requests.into_iter().map(checked).collect() {
            Ok(questions) => questions,
            Err(fault) => return Ok(Err(Refusal::Invalid(String::from(fault)))),
        };
        let Some(replies) = transcript.replies.get(*used..end) else {
            *unanswered = questions;
            // Stop the guest with a trap, because it could catch an ordinary error.
            bail!("it waits for the model");
        };
        *used = end;
        let to_guest = |reply: &Reply| model::Reply {
            text: reply.text.clone(),
            complete: reply.finish == Finish::Complete,
        };
        let replies = replies.iter().map(to_guest).collect();
        self.log.is_muted = self.model.is_repeating();
        Ok(Ok(replies))
    }

    fn calls_left(&mut self) -> Result<u32> {
        let allowance = self.model.transcript.as_ref().map_or(0, |known| known.allowance);
        Ok((allowance - self.model.used) as u32)
    }
}

/// Validates a guest's request, so that one that a server would refuse cannot stop the run.
fn checked(request: model::Request) -> Result<Question, &'static str> {
    let model::Request { messages, temperature, max_reply_tokens } = request;
    let messages: Vec<Message> = messages.into_iter().map(Message::from).collect();
    let has_system_turn = messages.first().is_some_and(|first| first.role == Speaker::System);
    let turns = &messages[usize::from(has_system_turn)..];
    let mut order = turns.iter().zip([Speaker::User, Speaker::Assistant].into_iter().cycle());
    if turns.len().is_multiple_of(2) || !order.all(|(turn, speaker)| turn.role == speaker) {
        Err("after any system turn, the turns must alternate, from the user's to the user's")
    } else if messages.iter().any(|message| message.content.trim().is_empty()) {
        Err("a turn is empty")
    } else if messages.iter().map(|m| m.content.len() + 16).sum::<usize>() > MAX_REQUEST_LEN {
        Err("a request may be 1 MiB at most")
    } else if temperature.is_some_and(|value| !(0.0..=1.0).contains(&value)) {
        Err("a temperature is from 0 to 1")
    } else if max_reply_tokens == Some(0) {
        Err("a reply needs at least one token")
    } else {
        Ok(Question { messages, temperature, max_reply_tokens, ..Question::default() })
    }
}

impl From<model::Message> for Message {
    fn from(model::Message { speaker, text }: model::Message) -> Self {
        match speaker {
            model::Speaker::System => Self::system(text),
            model::Speaker::User => Self::user(text),
            model::Speaker::Assistant => Self::assistant(text),
        }
    }
}

impl From<&Message> for model::Message {
    fn from(message: &Message) -> Self {
        let speaker = match message.role {
            Speaker::System => model::Speaker::System,
            // A skill module always gets tools in text form.
            Speaker::User | Speaker::Tool => model::Speaker::User,
            Speaker::Assistant => model::Speaker::Assistant,
        };
        Self { speaker, text: message.content.clone() }
    }
}
