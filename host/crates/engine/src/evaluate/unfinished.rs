//! Tells the user of trials that gave no whole answer, where no generation's report would.

use std::collections::HashSet;

use rase_core::{Finish, Instance, text::clip};
use rase_record::Stage;

const MAX_LIST_BYTES: usize = 200;

#[derive(Default)]
pub(super) struct UnfinishedNotes {
    named_rows: HashSet<usize>,
}

impl UnfinishedNotes {
    /// The notes on a batch of trials. They go in the main journal, so they quote no row.
    pub fn after(&mut self, stage: Stage, trials: &[(&Instance, Finish)]) -> Vec<String> {
        let refused = trials.iter().filter(|(_, finish)| *finish == Finish::Refused);
        let rows = refused.filter_map(|(instance, _)| instance.row_number());
        let new = rows.filter(|row| self.named_rows.insert(*row));
        let new = Vec::from_iter(new.map(|row| format!("row {row}")));
        let mut notes = Vec::from_iter((!new.is_empty()).then(|| {
            let rows = clip(&new.join(", "), MAX_LIST_BYTES);
            format!("The server refused {rows}. A refusal counts against the challenger.")
        }));
        if stage == Stage::Seal {
            let finishes = Vec::from_iter(trials.iter().map(|(_, finish)| *finish));
            let described = Finish::describe_unfinished(&finishes).into_iter();
            notes.extend(described.map(|(.., text)| format!("In the final test, {text}.")));
        }
        notes
    }
}
