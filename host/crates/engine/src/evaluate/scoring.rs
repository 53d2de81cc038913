//! From a reply to its judgement.

use rase_core::{Dimension, Finish, Instance, Judgement, Reply, Task, Verdict};

/// Scores a reply. An unfinished one scores 0, whatever it contains. A refused one is broken, so
/// that it counts against the challenger on whichever side it is.
pub async fn score_reply(task: &dyn Task, instance: &Instance, reply: &Reply) -> Judgement {
    let feedback = match reply.finish {
        Finish::Complete => {
            return match task.evaluate(instance, &reply.text).await {
                Ok(verdict) => Judgement::Verdict(verdict),
                Err(fault) => Judgement::Broken(fault.to_string()),
            };
        }
        Finish::Refused => return Judgement::Broken("the server refused it".to_owned()),
        Finish::Truncated => "The reply was truncated: it ran too long and never finished.",
        Finish::Overflow => "The skill and the problem together overflowed the context.",
        Finish::Failed => &format!("No answer was given: {}", reply.text),
    };
    let zero = |name: &String| Dimension { name: name.clone(), score: 0.0 };
    Judgement::Verdict(Verdict {
        score: 0.0,
        success: false,
        well_formed: false,
        dimensions: task.info().dimensions.iter().map(zero).collect(),
        feedback: feedback.to_owned(),
        expected: task.expected(instance).await,
        raw: None,
    })
}
