//! Scorers for the user's own rows.

mod exact;
mod number;

rase_sdk::export_tasks!(exact::Exact, number::Number);
