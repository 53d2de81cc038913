//! Evaluates an answer with no model. A mock judge gives full marks to the task's own right answers
//! and none to others, and gives each probe its simulated reply. So a check shows how a task uses
//! the judge, and nothing about a real one.

use rase_core::{
    EvaluationStep, Fault, Finish, Instance, JudgeResponse, Reply, Verdict,
    guest::Question,
    judging::{Assessment, Marks, Rules},
};
use rase_data::lenses;
use rase_sandbox::WasmTask;

/// Evaluates an answer, with the mock in place of the judge model.
pub async fn verdict_of(
    task: &WasmTask,
    instance: &Instance,
    answer: &str,
) -> Result<Verdict, Fault> {
    let response = match task.begin_evaluation(instance, answer).await {
        EvaluationStep::Ended(ended) => return ended,
        EvaluationStep::Probes(probes) => {
            let reply = |probe: Question| {
                Reply::unpaid(probe.simulated_reply.unwrap_or_default(), Finish::Complete)
            };
            JudgeResponse::Replies(probes.into_iter().map(reply).collect())
        }
        EvaluationStep::Submits(submission) => {
            let is_right = task.samples(instance).await?.good.iter().any(|good| good == answer);
            let lens = lenses::for_answers();
            let marks = vec![if is_right { 10.0 } else { 0.0 }; lens.names().len()];
            let sample = Marks { marks, gaming: 0.0, remarks: String::new() };
            JudgeResponse::Assessment(Assessment::of(&submission, &[sample], &lens, Rules::PROSE))
        }
    };
    task.finish_evaluation(instance, answer, response).await
}
