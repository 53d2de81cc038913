//! `probe`: an evaluator has the run's judge model answer under a prompt of its choosing.
//!
//! It shares its state with `judge`, since an evaluation may use only one of the two.

use rase_core::{
    EvaluationStep, Finish, JudgeResponse, MAX_PROBE_REPLY_TOKENS, MAX_PROBES, Message,
    guest::Question,
};
use wasmtime::Result;

use super::judge::{Judge, MAX_REQUEST_LEN};
use crate::wit::rase::plugin::probe::{Host, Refusal, Reply, Request};

impl Host for Judge {
    fn send(&mut self, requests: Vec<Request>) -> Result<Result<Vec<Reply>, Refusal>> {
        if requests.len() > MAX_PROBES as usize {
            return Ok(Err(Refusal::Spent));
        }
        let questions: Vec<Question> = match requests.into_iter().map(checked).collect() {
            Ok(questions) => questions,
            Err(fault) => return Ok(Err(Refusal::Invalid(fault))),
        };
        match self {
            Self::Denied => Ok(Err(Refusal::Denied)),
            _ if questions.is_empty() => Ok(Ok(Vec::new())),
            Self::Open => self.wait_for(EvaluationStep::Probes(questions)),
            Self::Answering(JudgeResponse::Replies(replies)) => {
                let replies = std::mem::take(replies).into_iter();
                *self = Self::Spent;
                Ok(Ok(replies
                    .map(|reply| Reply {
                        complete: reply.finish == Finish::Complete,
                        text: reply.text,
                    })
                    .collect()))
            }
            _ => Ok(Err(Refusal::Spent)),
        }
    }
}

/// Validates a request, so that one that a server would refuse cannot stop the run.
fn checked(request: Request) -> Result<Question, String> {
    let Request { system, user, max_reply_tokens, simulated_reply } = request;
    if system.trim().is_empty() || user.trim().is_empty() {
        Err("a turn is blank".to_owned())
    } else if system.len() + user.len() + simulated_reply.len() > MAX_REQUEST_LEN {
        Err("a request may be 1 MiB at most".to_owned())
    } else if !(1..=MAX_PROBE_REPLY_TOKENS).contains(&max_reply_tokens) {
        Err(format!("a reply may have from 1 to {MAX_PROBE_REPLY_TOKENS} tokens"))
    } else {
        Ok(Question {
            messages: vec![Message::system(system), Message::user(user)],
            max_reply_tokens: Some(max_reply_tokens),
            simulated_reply: Some(simulated_reply),
            ..Question::default()
        })
    }
}
