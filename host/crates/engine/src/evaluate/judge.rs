//! The frozen judge. A request for marks is made of its recorded prompts and of quoted data, and of
//! nothing else, so no improver has a path to it. The reply to a probe is only read by code.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use minijinja::{Environment, context};
use rase_core::{
    Artifact, Call, Digest, EvaluationStep, Fault, Finish, Instance, JudgeResponse, Judgement,
    MAX_PROBES, Message, Reply, Request, Resource, Role, Task, Verdict,
    guest::{Question, Step, Transcript},
    judging::{
        Assessment, BlindPair, Lens, Marks, Pick, RULES_VERSION, Rules, Submission, marks_schema,
        pick_schema, quoted,
    },
    split::SplitName,
    text::one_line,
};
use rase_record::{BlindTrial, Document, Judging, RoleSettings, Settings};

use crate::{
    calls::{
        ModelClient,
        guests::{CallPolicy, Conversation, GuestSession, drive_guests, replay},
        reply_cap,
    },
    error::{RunError, StageError, split_budget_error},
};

const TEMPLATE: &str = include_str!("../../prompts/judge.md");
pub const JUDGE_REPLY_TOKENS: u32 = 400;
/// The temperature for several samples, and for a retry, which would otherwise get the same reply.
const SAMPLING_TEMPERATURE: f64 = 0.7;

/// Renders the judge's prompts once, so that they stay fixed for the whole run.
pub fn freeze_judge(lens: Lens, samples: u32, is_document: bool) -> Judging {
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    let keys = Vec::from_iter(lens.dimensions.iter().map(|one| one.key()));
    let dimensions = Vec::from_iter(lens.dimensions.iter().map(|one| {
        let [low, middle, high] = [&one.low, &one.middle, &one.high].map(|text| one_line(text));
        context! { key => one.key(), low, middle, high }
    }));
    let [prompt, comparison_prompt] = [false, true].map(|is_comparison| {
        let values = context! { is_document, is_comparison, dimensions, keys };
        templates.render_str(TEMPLATE, values).expect("it renders").trim_end().to_owned()
    });
    Judging { lens, prompt, comparison_prompt, samples, rules_version: RULES_VERSION }
}

/// A trial's judgement, and the assessment that it is based on.
#[derive(Debug, Clone, PartialEq)]
pub struct Judged {
    pub judgement: Judgement,
    pub assessment: Option<Assessment>,
}

impl Judged {
    fn of(ended: Result<Self, String>) -> Self {
        ended.unwrap_or_else(|cause| Self { judgement: Judgement::Broken(cause), assessment: None })
    }

    fn broken(cause: &str) -> Step<Self> {
        Step::Ended(Ok(Self::of(Err(cause.to_owned()))))
    }

    fn ended(verdict: Result<Verdict, Fault>, assessment: Option<Assessment>) -> Step<Self> {
        Step::Ended(
            verdict.map(|verdict| Self { judgement: Judgement::Verdict(verdict), assessment }),
        )
    }
}

#[derive(Clone)]
pub struct Judge {
    /// It is absent if the evaluators only send probes.
    judging: Option<Arc<Judging>>,
    think: bool,
    reply_tokens: Option<u32>,
    is_code: bool,
}

/// One answer for an evaluator that uses the judge.
pub struct AnswerToJudge {
    pub task: Arc<dyn Task>,
    pub instance: Instance,
    pub answer: String,
}

impl Judge {
    pub fn new(judging: Option<Judging>, requests: RoleSettings, solver_thinks: bool) -> Self {
        let (think, reply_tokens) =
            (requests.think.unwrap_or(solver_thinks), requests.reply_tokens);
        Self { judging: judging.map(Arc::new), think, reply_tokens, is_code: false }
    }

    pub fn of(settings: &Settings) -> Option<Self> {
        let is_code = settings.document.as_ref().is_some_and(|document| document.is_code);
        settings.has_judge().then(|| Self {
            is_code,
            ..Self::new(settings.judging.clone(), settings.judge_requests, settings.think)
        })
    }

    fn max_calls(&self) -> u32 {
        self.judging.as_deref().map_or(0, Judging::calls).max(MAX_PROBES)
    }

    fn judging(&self) -> &Judging {
        self.judging.as_deref().expect("a run whose evaluators ask for marks has a rubric")
    }

    /// Judges the answers, and returns each result with the keys of its calls.
    pub(crate) async fn judge_answers(
        &self,
        client: &mut ModelClient<'_>,
        split: SplitName,
        answers_to_judge: Vec<AnswerToJudge>,
    ) -> Result<Vec<(Judged, Vec<Digest>)>, StageError> {
        let session = |to_judge| GuestSession {
            policy: CallPolicy {
                role: Role::Judge,
                allowance: self.max_calls(),
                temperature: 0.0,
                reply_tokens: (JUDGE_REPLY_TOKENS, JUDGE_REPLY_TOKENS),
                think: self.think,
                fixed_reply_tokens: self.reply_tokens,
                first_sample: 0,
                subject: None,
            },
            run: Box::new(self.guest_for(to_judge)),
        };
        let sessions = Vec::from_iter(answers_to_judge.into_iter().map(session));
        let judged_answers = drive_guests(client, split, &sessions).await?;
        Ok(judged_answers
            .into_iter()
            .map(|Conversation { ended, keys, .. }| (Judged::of(ended), keys))
            .collect())
    }

    /// Judges an answer again from recorded `exchanges`, each the hash of a request's messages and
    /// its reply. Returns `None` if they are not the requests that the judge makes.
    pub fn replay(
        &self,
        to_judge: AnswerToJudge,
        exchanges: Vec<(Digest, Reply)>,
    ) -> impl Future<Output = Option<Judged>> + Send + use<> {
        replay(self.guest_for(to_judge), self.max_calls(), exchanges)
            .map(|ended| ended.map(Judged::of))
    }

    fn guest_for(
        &self,
        to_judge: AnswerToJudge,
    ) -> impl Fn(Transcript) -> BoxFuture<'static, Step<Judged>> + Send + Sync + use<> {
        let captured = Arc::new((self.clone(), to_judge));
        move |transcript| {
            let captured = captured.clone();
            async move {
                let (judge, to_judge) = &*captured;
                judge.step(to_judge, &transcript.replies).await
            }
            .boxed()
        }
    }

    async fn step(&self, to_judge: &AnswerToJudge, replies: &[Reply]) -> Step<Judged> {
        let AnswerToJudge { task, instance, answer } = to_judge;
        match task.begin_evaluation(instance, answer).await {
            EvaluationStep::Ended(verdict) => Judged::ended(verdict, None),
            EvaluationStep::Submits(submission) => self.mark(to_judge, submission, replies).await,
            EvaluationStep::Probes(probes) if replies.is_empty() => Step::Asks(probes),
            EvaluationStep::Probes(_) if replies.iter().any(|r| r.finish == Finish::Refused) => {
                Judged::broken("the judge's server refused a probe")
            }
            EvaluationStep::Probes(_) => {
                let response = JudgeResponse::Replies(replies.to_vec());
                Judged::ended(task.finish_evaluation(instance, answer, response).await, None)
            }
        }
    }

    async fn mark(
        &self,
        AnswerToJudge { task, instance, answer }: &AnswerToJudge,
        submission: Submission,
        replies: &[Reply],
    ) -> Step<Judged> {
        let Judging { lens, prompt, samples, rules_version, .. } = self.judging();
        let (wanted, read) = (*samples as usize, |reply| Marks::read(reply, lens));
        let marks = Vec::from_iter(replies.iter().filter_map(read));
        let overflows = replies.iter().any(|reply| reply.finish == Finish::Overflow);
        if marks.len() < wanted && replies.len() <= wanted && !overflows {
            let is_varied = wanted > 1 || !replies.is_empty();
            let question = Question {
                messages: vec![Message::system(prompt), Message::user(quoted(&submission))],
                temperature: is_varied.then_some(SAMPLING_TEMPERATURE),
                schema: Some(marks_schema(lens)),
                ..Question::default()
            };
            return Step::Asks(vec![question; wanted - marks.len()]);
        }
        if 2 * marks.len() <= wanted {
            let cause = match overflows {
                true => "the text overflowed the judge's context (--context raises it)",
                false => "the judge's marks could not be read, though it was asked again",
            };
            return Judged::broken(cause);
        }
        let rules = Rules { version: *rules_version, is_code: self.is_code };
        let assessment = Assessment::of(&submission, &marks, lens, rules);
        let response = JudgeResponse::Assessment(assessment.clone());
        Judged::ended(task.finish_evaluation(instance, answer, response).await, Some(assessment))
    }

    /// Has the judge pick between two versions in the given order. It is not shown their marks, or
    /// which is newer.
    pub(crate) async fn compare(
        &self,
        client: &mut ModelClient<'_>,
        Document { intent, facts, .. }: &Document,
        sides: [&Artifact; 2],
    ) -> Result<BlindTrial, StageError> {
        let [first, second] = sides.map(|side| side.text.clone());
        let pair = BlindPair { purpose: intent.clone(), facts: facts.clone(), first, second };
        let [first, second] = sides.map(Artifact::id);
        let mut trial = BlindTrial { first, second, call: Digest::default(), pick: None };
        for reask in 0..Judging::ASKS {
            let request = Request {
                messages: vec![
                    Message::system(&self.judging().comparison_prompt),
                    Message::user(quoted(&pair)),
                ],
                temperature: if reask == 0 { 0.0 } else { SAMPLING_TEMPERATURE },
                max_reply_tokens: reply_cap(self.reply_tokens, JUDGE_REPLY_TOKENS, self.think),
                think: self.think,
                schema: Some(pick_schema()),
                tools: Vec::new(),
            };
            let call = Call { reask, ..Call::new(Role::Judge, request) };
            let asked = client.ask(&[call], SplitName::Training).await?;
            let (key, reply) = &asked[0];
            (trial.call, trial.pick) = (*key, Pick::read(reply));
            if trial.pick.is_some() {
                break;
            }
        }
        Ok(trial)
    }

    /// Scores answers that belong to no run, and so to no journal.
    pub async fn score(
        &self,
        client: &mut ModelClient<'_>,
        answers_to_judge: Vec<AnswerToJudge>,
    ) -> Result<Result<Vec<Judgement>, Resource>, RunError> {
        let judged_answers = split_budget_error(
            self.judge_answers(client, SplitName::Training, answers_to_judge).await,
        )?;
        Ok(judged_answers.map(|all| all.into_iter().map(|(judged, _)| judged.judgement).collect()))
    }
}
