//! Checks that an improver or a skill module finishes, whatever the model replies.

use rase_core::{
    Artifact, Cost, Digest, FailureMode, Fault, Finish, Judgement, Reply, Trial, Verdict,
    guest::{ImproverInput, ImproverModule, Parent, SkillModule, Step, Transcript},
    text::one_line,
};
use rase_sandbox::{World, module::Module};

use super::{Finding, Review, Rule, cases::PROBES, on_fault, quote};

const SKILL: &str = "Answer the question.";
const PROMPT: &str = "What is 2 + 2?";
const PLAIN_REPLY: &str = "Add the numbers. The answer is 4.";

pub async fn review(module: Module, world: World) -> Review {
    let (conversation, input) = (Artifact::new(SKILL).conversation(None, PROMPT), improver_input());
    let calls = module.about.calls as usize;
    let examined = match world {
        World::Improver => {
            examine(calls, async |transcript| module.propose(&input, transcript).await).await
        }
        _ => {
            examine(calls, async |transcript| {
                module.solve(SKILL, PROMPT, &conversation, transcript).await
            })
            .await
        }
    };
    Review {
        id: module.about.id.clone(),
        faults: Vec::from_iter(examined.err()),
        ..Review::default()
    }
}

async fn examine<T>(calls: usize, run: impl AsyncFn(Transcript) -> Step<T>) -> Result<(), Finding> {
    let finish = async |reply: Reply| {
        let mut transcript = Transcript { allowance: calls.min(64), ..Transcript::default() };
        loop {
            match run(transcript.clone()).await {
                Step::Asks(questions) => {
                    transcript.replies.extend(questions.iter().map(|_| reply.clone()))
                }
                Step::Ended(ended) => return ended,
            }
        }
    };
    let doing = || "on a plain problem, with the calls that it asks for".to_owned();
    finish(Reply::unpaid(PLAIN_REPLY, Finish::Complete))
        .await
        .map_err(on_fault(Rule::Runs, doing))?;
    let odd = PROBES.odd_answers.iter().map(|text| Reply::unpaid(text, Finish::Complete));
    for reply in odd.chain([Reply::overflow(), Reply::unpaid(PLAIN_REPLY, Finish::Truncated)]) {
        let doing = || format!("on the reply {}", quote(&one_line(&reply.text)));
        match finish(reply.clone()).await {
            // A module may decline such a reply, but it must not crash on it.
            Err(Fault::Declined(reason)) if !reason.starts_with("it raised") => {}
            ended => drop(ended.map_err(on_fault(Rule::OddText, doing))?),
        }
    }
    Ok(())
}

fn improver_input() -> ImproverInput {
    let (task, feedback) = ("sums".to_owned(), "The answer is 4, not 5.".to_owned());
    let verdict = Verdict {
        score: 0.0,
        success: false,
        well_formed: true,
        dimensions: Vec::new(),
        feedback: feedback.clone(),
        expected: Some("4".to_owned()),
        raw: None,
    };
    let trial = Trial {
        artifact: Digest::default(),
        task: task.clone(),
        prompt: PROMPT.to_owned(),
        reasoning: String::new(),
        answer: "5".to_owned(),
        finish: Finish::Complete,
        judgement: Judgement::Verdict(verdict),
        cost: Cost::default(),
        label: None,
        assessment: None,
    };
    let evidence = format!("{PROMPT} {feedback}");
    let kind = "wrong answer".to_owned();
    ImproverInput {
        is_code: false,
        generation: 1,
        wanted: 2,
        parents: vec![Parent { text: SKILL.to_owned(), score: 0.0, trials: vec![trial], evidence }],
        failure_modes: vec![FailureMode {
            task,
            kind,
            count: 1,
            attempts: 1,
            recurring_feedback: Vec::new(),
        }],
        debate: Vec::new(),
        state: String::new(),
    }
}
