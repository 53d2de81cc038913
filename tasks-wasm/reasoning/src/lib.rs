//! The classic suite's transfer tasks: reasoning that has nothing to do with its training tasks.

mod ordering;
mod word_problem;

rase_sdk::export_tasks!(word_problem::WordProblem, ordering::Ordering);

/// In alphabetical order.
const PEOPLE: [&str; 16] = [
    "Amara", "Bruno", "Chloe", "Dmitri", "Esme", "Farid", "Greta", "Hiro", "Ines", "Jonas", "Kofi",
    "Lena", "Mateo", "Nadia", "Oskar", "Priya",
];
