//! Scorers for the user's own rows.

mod any_of;
mod choice;
mod contains;
mod exact;
mod f1;
mod json;
mod math;
mod molecules;
mod number;
mod pattern;
mod reply;
mod set;
mod target;
mod tool_call;

rase_sdk::export_tasks!(
    any_of::AnyOf<exact::Exact>,
    any_of::AnyOf<number::Number>,
    any_of::AnyOf<math::Math>,
    set::Set,
    choice::Choice,
    contains::Contains,
    f1::F1,
    json::Json,
    pattern::Pattern,
    molecules::Molecules,
    tool_call::ToolCalls
);
