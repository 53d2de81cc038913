//! Collects the answers of the training rows.

use std::sync::Arc;

use rase_core::{Bank, Instance, LabelledRow, Task, in_parallel};

/// The bank is stored in the journal and in exports, so its size is limited.
const MAX_ROWS: usize = 2000;
const MAX_BYTES: usize = 2 << 20;
/// A scorer that reveals no answer for this many rows in a row is not asked for more.
const ROWS_PER_BATCH: usize = 32;

/// The first of `rows` that fit a bank, each with the answer that `scorer` reveals for it.
pub(super) async fn of_rows(scorer: &Arc<dyn Task>, rows: &[Instance]) -> Option<Bank> {
    if scorer.judge_use().any() {
        return None;
    }
    let (mut labelled, mut bytes) = (Vec::new(), 0);
    for batch in rows[..rows.len().min(MAX_ROWS)].chunks(ROWS_PER_BATCH) {
        let labelling = batch.iter().cloned().map(|row| {
            let scorer = scorer.clone();
            async move {
                let answer = scorer.expected(&row).await?;
                Some(LabelledRow { prompt: row.prompt, answer, group: row.group })
            }
        });
        let before = labelled.len();
        labelled.extend(in_parallel(labelling).await.into_iter().flatten().take_while(|row| {
            bytes += row.prompt.len() + row.answer.len();
            bytes <= MAX_BYTES
        }));
        if labelled.len() == before {
            break;
        }
    }
    (!labelled.is_empty()).then(|| Bank::new(&scorer.info().id, labelled))
}
