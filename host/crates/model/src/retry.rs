//! Retries a call when a server fails.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use rase_core::{Call, Cost, Finish, Message, Reply, Request, Role};

use crate::{Backend, Delivery, ModelError};

const MAX_DOUBTFUL_RETRIES: u32 = 3;
/// The longest wait is this many times the first, which makes ten seconds by default.
const MAX_WAIT_FACTOR: u32 = 40;
/// A rate limit is retried this many times as often, which lasts two minutes by default.
const RATE_LIMIT_FACTOR: u32 = 2;
/// A prompt counts as refused once it has failed after this many controls that were answered.
const CONTROLS: u32 = 2;
/// The maximum wait when a server sends `Retry-After`.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Copy)]
pub struct RetryPolicy {
    pub retries: u32,
    /// The wait before the first retry. Each later wait is twice as long, up to a maximum.
    pub first_wait: Duration,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self { retries: 8, first_wait: Duration::from_millis(250) }
    }
}

#[derive(Debug, Clone)]
pub struct Answer {
    pub reply: Reply,
    pub served_by: Option<String>,
    pub adaptations: Vec<String>,
    /// The number of attempts that failed in transport. They do not count as model calls.
    pub retries: u32,
}

impl Answer {
    fn of(Delivery { reply, served_by, adaptations }: Delivery, retries: u32) -> Self {
        Self { reply, served_by, adaptations, retries }
    }
}

/// A prompt that any working model answers, and no filter refuses.
pub fn harmless_prompt() -> Vec<Message> {
    vec![Message::system("Be brief."), Message::user("Say OK.")]
}

/// What the budget leaves for dealing with a call's failures.
#[derive(Debug, Clone, Copy)]
pub struct Allowance {
    /// No retry starts once this has passed since the first attempt.
    pub patience: Duration,
    /// Whether a failure may be checked against a harmless prompt.
    pub may_check: bool,
}

fn control_for(request: &Request) -> Request {
    Request { messages: harmless_prompt(), ..request.clone() }
}

/// The most that checking a failure of `request` can cost.
pub(crate) fn max_check_cost(request: &Request) -> Cost {
    std::iter::repeat_n(control_for(request).max_cost(), CONTROLS as usize).sum()
}

pub async fn ask(
    backend: &dyn Backend,
    call: &Call,
    seed: u32,
    retry_policy: RetryPolicy,
) -> Result<Answer, ModelError> {
    ask_within(
        backend,
        call,
        seed,
        retry_policy,
        Allowance { patience: Duration::MAX, may_check: true },
    )
    .await
}

pub async fn ask_within(
    backend: &dyn Backend,
    call: &Call,
    seed: u32,
    retry_policy: RetryPolicy,
    Allowance { patience, may_check }: Allowance,
) -> Result<Answer, ModelError> {
    let started = Instant::now();
    let mut waits = ExponentialBuilder::new()
        .with_min_delay(retry_policy.first_wait)
        .with_max_delay(retry_policy.first_wait * MAX_WAIT_FACTOR)
        .without_max_times()
        .build();
    let (mut retries, mut doubtful_errors) = (0, 0);
    loop {
        let error = match backend.complete(call, seed).await {
            Ok(delivery) => return Ok(Answer::of(delivery, retries)),
            Err(error) => error,
        };
        let (max_retries, asked_wait) = match &error {
            ModelError::Setup(_) | ModelError::Fatal(_) => return Err(error),
            ModelError::Rejected(_) => (0, None),
            ModelError::Aborted(_) => (retry_policy.retries, None),
            ModelError::Transient { retry_after, .. } => (retry_policy.retries, *retry_after),
            ModelError::RateLimited { retry_after, .. } => {
                (retry_policy.retries.saturating_mul(RATE_LIMIT_FACTOR), *retry_after)
            }
            ModelError::Doubtful(_) => {
                doubtful_errors += 1;
                (
                    if doubtful_errors > MAX_DOUBTFUL_RETRIES { 0 } else { retry_policy.retries },
                    None,
                )
            }
        };
        let asked_wait = asked_wait.unwrap_or_default().min(MAX_RETRY_AFTER);
        let wait = waits.next().filter(|_| retries < max_retries).map(|wait| wait.max(asked_wait));
        let Some(wait) = wait.filter(|wait| started.elapsed() + *wait < patience) else {
            if may_be_refusal(call, &error, retries) {
                if !may_check {
                    return Err(ModelError::Fatal(format!(
                        "{error}. Too little budget is left to find out whether only this prompt \
                         fails: run it with a larger --max-tokens or --max-cost"
                    )));
                }
                if let Some(delivery) = check_against_control(backend, call, seed, &error).await {
                    return Ok(Answer::of(delivery, retries));
                }
            }
            let attempts = retries + 1;
            let remedy = match error {
                ModelError::Rejected(message) => return Err(ModelError::Fatal(message)),
                ModelError::RateLimited { .. } => "send fewer requests, with --rpm",
                _ => "check the server and its log",
            };
            return Err(ModelError::Fatal(format!(
                "{error}. Gave up at attempt {attempts}: {remedy}"
            )));
        };
        tracing::warn!("{error}. Trying again in {wait:.1?}");
        tokio::time::sleep(wait).await;
        retries += 1;
    }
}

fn may_be_refusal(call: &Call, error: &ModelError, retries: u32) -> bool {
    match error {
        _ if call.role == Role::Probe => false,
        ModelError::Rejected(_) => true,
        // A fault that passes must have had its retries, or chance could pass for a refusal.
        ModelError::Aborted(_) | ModelError::Doubtful(_) => retries >= CONTROLS,
        _ => false,
    }
}

/// Finds out whether `error` lies with this one prompt, by sending the same request with a harmless
/// one in between. If so, the prompt counts as refused, so that one row cannot end a run.
async fn check_against_control(
    backend: &dyn Backend,
    call: &Call,
    seed: u32,
    error: &ModelError,
) -> Option<Delivery> {
    let control = Call::new(call.role, control_for(&call.request));
    let mut cost = Cost::default();
    for _ in 0..CONTROLS {
        cost += backend.complete(&control, seed).await.ok()?.reply.cost();
        match backend.complete(call, seed).await {
            Ok(mut delivery) => {
                delivery.reply.prompt_tokens =
                    delivery.reply.prompt_tokens.saturating_add(cost.prompt_tokens);
                delivery.reply.reply_tokens =
                    delivery.reply.reply_tokens.saturating_add(cost.reply_tokens);
                return Some(delivery);
            }
            Err(again) if std::mem::discriminant(&again) == std::mem::discriminant(error) => {}
            Err(_) => return None,
        }
    }
    tracing::warn!("{error}. The server answers other prompts, so this one counts as refused");
    let Cost { prompt_tokens, reply_tokens, .. } = cost;
    Some(Reply { prompt_tokens, reply_tokens, ..Reply::unpaid("", Finish::Refused) }.into())
}
