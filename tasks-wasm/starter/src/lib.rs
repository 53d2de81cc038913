//! Suite `starter`: short answers that a small model can learn to give.
//!
//! Two tasks state all that is needed. Two ask for a house convention, and say so: the prompt
//! gives the question and the form of the answer, and only feedback reveals the rule.

mod date;
mod destination;
mod routing;
mod username;

rase_sdk::export_tasks!(
    date::DueDate,
    destination::Destination,
    routing::Routing,
    username::Username
);

fn describe(id: &str, summary: &str) -> rase_sdk::Info {
    rase_sdk::Info::new(id, "starter", summary).max_reply_tokens(96).optional()
}

/// One answer in the ways that models wrap it.
fn phrasings(subject: &str, answer: &str) -> Vec<String> {
    vec![
        answer.to_owned(),
        format!("The {subject} is {answer}."),
        format!("**{answer}**"),
        format!("Let me read it again.\nAnswer: {answer}"),
    ]
}
