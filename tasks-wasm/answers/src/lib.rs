//! Reads answers as people and models write them. Shared by the shipped tasks.
//!
//! Two rules hold throughout. Phrasing is free: an answer may follow reasoning, sit in a
//! sentence, or wear Markdown. Hedging is not: a reply that offers several answers has none.

mod choice;
mod conclusion;
mod json;
mod number;
mod python;
mod words;

pub use choice::{choose, single};
pub use conclusion::{after_marker, without_echo};
pub use json::final_json;
pub use number::{final_number, numbers, show_number, spelt_numbers};
pub use python::{defines, indented, python_code};
pub use words::{Words, listed, sentences};
