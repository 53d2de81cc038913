//! Evaluates an answer with no model. A mock judge gives full marks to the task's own right answers
//! and none to others, so a check shows how a task uses marks, and nothing about a real judge.

use rase_core::{
    EvaluationStep, Fault, Instance, Verdict,
    judging::{Assessment, Marks},
};
use rase_data::lenses;
use rase_sandbox::WasmTask;

pub async fn verdict_of(
    task: &WasmTask,
    instance: &Instance,
    answer: &str,
) -> Result<Verdict, Fault> {
    let submission = match task.begin_evaluation(instance, answer).await {
        EvaluationStep::Ended(ended) => return ended,
        EvaluationStep::Submits(submission) => submission,
    };
    let is_right = task.samples(instance).await?.good.iter().any(|good| good == answer);
    let lens = lenses::for_answers();
    let marks = vec![if is_right { 10.0 } else { 0.0 }; lens.names().len()];
    let sample = Marks { marks, gaming: 0.0, remarks: String::new() };
    task.evaluate_assessed(instance, answer, &Assessment::of(&submission, &[sample], &lens, false))
        .await
}
