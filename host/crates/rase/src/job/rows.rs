//! Reads the user's rows for a job, and checks that there are enough of them.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
    sync::Arc,
};

use rase_core::{Instance, Task, near_copy::gist, template::Template, text::counted};
use rase_data::{DataFiles, Rows, Skill};
use rase_engine::{MIN_ROWS, RowCounts};
use rase_record::{Chain, DataSet, Event, Setup};

use super::Job;
use crate::{
    error::{Error, Result},
    spec::{ArtifactSpec, RunSpec},
    stored::{self, earlier},
};

/// The skills' placeholders decide which columns are read, and the columns decide which
/// placeholder takes the input.
pub fn read(
    spec: &RunSpec,
    skills: &[Skill],
    earlier_run: Option<&Setup>,
) -> Result<(Template, Option<Rows>)> {
    let tasks = &spec.tasks;
    let mut placeholders =
        Skill::placeholders(skills, earlier_run.is_some_and(earlier::reads_literally));
    let ArtifactSpec { no_placeholders, harness, prompts, .. } = &spec.artifact;
    let are_filled = !no_placeholders && harness.is_empty() && prompts.is_empty();
    placeholders.retain(|name| are_filled && (tasks.data.is_some() || name == "input"));
    let (held_out, sealed) = (tasks.held_out_data.as_deref(), tasks.sealed_data.as_deref());
    let mut options =
        earlier_run.map_or(spec.rows.clone(), |run| earlier::row_options(run, spec.rows.clone()));
    options.application = super::application::role_in(spec);
    let read = |data| Rows::read(DataFiles { data, held_out, sealed }, &options, &placeholders);
    let rows = tasks.data.as_deref().map(read).transpose()?;
    let input =
        rows.as_ref().map_or(placeholders.first(), |rows| rows.input_placeholder.as_ref()).cloned();
    Ok((Template { placeholders, input, fixed: skills[0].fixed.clone() }, rows))
}

/// Returns the numbers of the `rows` whose inputs a stored run's search or its gate has used.
pub async fn seen_by(
    run: &Path,
    rows: &mut Rows,
    scorer: &Arc<dyn Task>,
) -> Result<BTreeSet<usize>> {
    let (folder, mut inputs) = (stored::open(run)?, HashSet::new());
    for entry in folder.entries(Chain::Main)? {
        let entry = entry.map_err(|cause| folder.damaged(Chain::Main, cause))?;
        if let Event::Trial { instance, .. } = entry.event {
            inputs.insert(gist(&instance.prompt));
        }
    }
    let rows = rows.instances(scorer).await?.rows;
    let seen = rows.iter().filter(|row| inputs.contains(&gist(&row.prompt)));
    let seen = BTreeSet::from_iter(seen.filter_map(Instance::row_number));
    if seen.is_empty() && !inputs.is_empty() {
        return Err(Error::input(format!(
            "{} was run on other rows. Give its own as --data, read in the same way, or leave out \
             --unseen-by",
            run.display()
        )));
    }
    Ok(seen)
}

/// Checks that the splits leave enough rows for the job.
pub fn check_counts(data: &DataSet, counts: RowCounts, job: Job) -> Result<()> {
    let RowCounts { training, held_out, sealed, .. } = counts;
    let name = &data.file_name;
    Err(Error::input(match job {
        Job::Evaluate if sealed == 0 => {
            format!("no row of {name} is left to score. Check --unseen-by")
        }
        Job::Search if counts.shown > 0 => format!(
            "the challenger quotes {} of {name}. Take them out, or compare with \
             `eval`, which leaves such rows out",
            counted(counts.shown, "sealed row")
        ),
        Job::Search if training < 2 && counts.repeats >= MIN_ROWS => format!(
            "`{}` is the same in nearly every row of {name}. Name the input with --input-field",
            data.input_field
        ),
        Job::Search if training < 2 || sealed == 0 || training + held_out + sealed < MIN_ROWS => {
            format!(
                "{name} leaves {training} different inputs to train on and {sealed} to test on, \
                 which is too few. Give at least {MIN_ROWS} rows or groups, and better 200"
            )
        }
        _ => return Ok(()),
    }))
}

/// Returns a note for each kind of row that no split has. The journal keeps the notes, so they
/// quote no row.
pub fn left_out_notes(counts: RowCounts) -> Vec<String> {
    let RowCounts {
        repeats, conflicts, first_conflict, near_copies, overlaps, spare, shown, ..
    } = counts;
    let mut notes = Vec::new();
    if repeats > 0 {
        notes.push(format!("{repeats} of the rows repeat an earlier input, and are left out."));
    }
    if let Some([first, second]) = first_conflict {
        notes.push(format!(
            "{conflicts} of those give it another target, as row {second} does against row \
             {first}. The first is used."
        ));
    }
    if near_copies > 0 {
        notes.push(format!(
            "{near_copies} of the rows are near-copies of others, and stay in one split with them."
        ));
    }
    if overlaps > 0 {
        notes.push(format!(
            "Left out for sharing an input or a group with a later split's file: {}.",
            counted(overlaps, "row")
        ));
    }
    if spare > 0 {
        let spare = counted(spare, "row");
        notes.push(format!("A test takes one row of each group, which leaves {spare} unused."));
    }
    if shown > 0 {
        let shown = counted(shown, "row");
        notes.push(format!("Left out as shown in a skill, or as seen by the search: {shown}."));
    }
    notes
}
