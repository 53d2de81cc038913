use std::{collections::HashSet, fs, sync::Arc};

use rase_core::{Artifact, Budget, Digest, Role, template::Template};
use rase_record::{Chain, DataSet, Event, LoopChange, OpenError, Setup, Stage};

use super::support::{Cut, FakeModel, TestRun, prompts_in, select, setup, skill, trial_prompts};
use crate::{Checkpoint, LOOP_VERSION, RunError};

/// The percentage points that each proposal gains.
const GAIN: u32 = 40;

fn model() -> Arc<FakeModel> {
    FakeModel::new(GAIN)
}

/// A run that is short enough to resume from each of its entries. Its baseline always fails, which
/// makes the loop write a note.
fn short_setup() -> Setup {
    let mut setup = Setup { baseline: skill(0, 0), ..setup() };
    setup.settings.budget.generations = 1;
    (setup.plan.candidates, setup.plan.rungs) = (1, vec![3]);
    (setup.plan.gate_pairs, setup.plan.sealed_pairs) = (2, 2);
    setup
}

fn with_generations(setup: &Setup, generations: u32) -> Budget {
    Budget { generations, ..setup.settings.budget }
}

/// Takes a new run to its verdict, and lists the points at which it could have been killed.
async fn run_with_cuts(setup: &Setup) -> (TestRun, Vec<Cut>) {
    let run = TestRun::new(setup);
    let cuts = run.execute(&model(), None, Vec::new()).await.unwrap();
    (run, cuts)
}

/// The first cut whose main journal ends `offset` entries after the first event that matches.
fn cut_after(run: &TestRun, cuts: &[Cut], offset: usize, matches: fn(&Event) -> bool) -> Cut {
    let main = run.events(Chain::Main).iter().position(matches).unwrap() + 1 + offset;
    *cuts.iter().find(|cut| cut.main == main).unwrap()
}

fn mid_search(run: &TestRun, cuts: &[Cut]) -> Cut {
    cut_after(run, cuts, 3, |event| matches!(event, Event::GenerationBegan { number: 2 }))
}

fn mid_gate(run: &TestRun, cuts: &[Cut]) -> Cut {
    cut_after(run, cuts, 3, |event| matches!(event, Event::SearchEnded { .. }))
}

fn mid_sealed_test(run: &TestRun, cuts: &[Cut]) -> Cut {
    cut_after(run, cuts, 3, |event| matches!(event, Event::SealOpened { .. }))
}

/// Resumes a run under the loop that wrote its latest entries.
async fn resume(run: &TestRun, model: &Arc<FakeModel>, budget: Budget) -> Result<(), RunError> {
    let events = run.events(Chain::Main);
    let change = events.iter().rposition(|event| matches!(event, Event::LoopChanged { .. }));
    let read = |index| Checkpoint::read(&run.folder, &run.setup, index + 1);
    let checkpoint = change.map(read).transpose()?;
    run.execute(model, checkpoint, vec![Event::Resumed { budget, policy: None }]).await.map(drop)
}

/// Continues a run from a checkpoint, as a host with a newer loop does.
async fn change_loop(
    run: &TestRun,
    model: &Arc<FakeModel>,
    budget: Budget,
) -> Result<Vec<Cut>, RunError> {
    let checkpoint = Checkpoint::read(&run.folder, &run.setup, run.events(Chain::Main).len())?;
    let change = LoopChange {
        loop_version: LOOP_VERSION + 1,
        prompts: run.setup.prompts,
        host_version: String::new(),
        host_commit: None,
    };
    let resumption = vec![
        Event::Resumed { budget, policy: None },
        Event::LoopChanged { change, sealed_head: checkpoint.sealed_head() },
    ];
    let mut cuts = run.execute(model, Some(checkpoint), resumption).await?;
    // A run that is cut before the change is recorded is still one of the older loop.
    cuts.remove(0);
    Ok(cuts)
}

fn all_events(run: &TestRun) -> Vec<Event> {
    [run.events(Chain::Main), run.events(Chain::Sealed)].concat()
}

fn call_keys(run: &TestRun) -> Vec<Digest> {
    select!(all_events(run), Event::Call { key, .. } => *key)
}

fn journals(run: &TestRun) -> [String; 2] {
    [Chain::Main, Chain::Sealed].map(|chain| run.text(chain))
}

/// Copies a run's main journal up to `cut`, with each event replaced by what `edit` returns.
fn edited(run: &TestRun, cut: Cut, edit: impl Fn(Event) -> Vec<Event>) -> TestRun {
    let copy = run.cut_at(Cut { main: 0, ..cut });
    let mut journal = copy.folder.journal(Chain::Main, |_| Ok(())).unwrap();
    for event in run.events(Chain::Main).into_iter().take(cut.main).flat_map(edit) {
        journal.append(event).unwrap();
    }
    copy
}

/// Checks that each cut resumes to the decisions of `whole`, with only the calls that it lacks.
async fn assert_cuts_resume(whole: &TestRun, cuts: &[Cut], budget: Budget) {
    let (decisions, keys) = (whole.decisions(), call_keys(whole));
    for &cut in cuts {
        let (run, model) = (whole.cut_at(cut), model());
        let (before, recorded) = (journals(&run), call_keys(&run));
        resume(&run, &model, budget).await.unwrap_or_else(|error| panic!("{cut:?}: {error}"));
        assert_eq!(run.decisions(), decisions, "{cut:?}");
        let mut made = model.call_keys();
        let mut missing =
            Vec::from_iter(keys.iter().copied().filter(|key| !recorded.contains(key)));
        // Sorting makes the comparison independent of which journal holds a call.
        made.sort();
        missing.sort();
        assert_eq!(made, missing, "{cut:?}");
        for (after, before) in journals(&run).iter().zip(before) {
            assert!(after.starts_with(&before), "{cut:?}");
        }
    }
}

/// Checks that a change of loop at `cut` keeps the journals, the leader and the tests' freshness.
async fn assert_continues(whole: &TestRun, cut: Cut) {
    let (run, model) = (whole.cut_at(cut), model());
    let (before, old) = (journals(&run), all_events(&run));
    let leaders = select!(old, Event::GenerationEnded { leader, .. } => *leader);
    let generations = run.setup.settings.budget.generations + 1;
    change_loop(&run, &model, with_generations(&run.setup, generations)).await.unwrap();

    for (after, before) in journals(&run).iter().zip(before) {
        assert!(after.starts_with(&before), "{cut:?}");
    }
    let new = &run.events(Chain::Main)[cut.main..];
    assert!(matches!(new[0], Event::Resumed { .. }), "{:?}", new[0]);
    assert!(matches!(new[1], Event::LoopChanged { .. }), "{:?}", new[1]);
    assert_eq!(new[2], Event::PhaseBegan { number: 2 });
    assert_eq!(
        select!(new, Event::GenerationBegan { number } => *number),
        Vec::from_iter(leaders.len() as u32..=generations),
        "{cut:?}"
    );
    let first_leader = select!(new, Event::Analysed { artifact, .. } => *artifact)[0];
    assert_eq!(first_leader, leaders.last().copied().unwrap_or(run.setup.baseline.id()), "{cut:?}");

    let old_calls = select!(old, Event::Call { call, .. } => call);
    let asked: HashSet<String> = old_calls.into_iter().flat_map(prompts_in).collect();
    let sealed = trial_prompts(&run.events(Chain::Sealed)[cut.sealed..], Stage::Seal);
    assert_eq!(sealed.len(), run.setup.plan.sealed_pairs, "{cut:?}");
    assert_eq!(&sealed & &asked, HashSet::new(), "{cut:?}");
    assert_eq!(&trial_prompts(new, Stage::Gate) & &asked, HashSet::new(), "{cut:?}");
    let old_keys = select!(old, Event::Call { key, .. } => *key);
    assert_eq!(model.call_keys().iter().find(|key| old_keys.contains(key)), None, "{cut:?}");
}

/// Checks a change of loop in each stage of a run, and after its end.
async fn assert_continues_from_each_stage(mut setup: Setup) {
    // These few pairs confirm no leader, so every phase has a gate test.
    (setup.plan.gate_pairs, setup.plan.sealed_pairs) = (4, 4);
    let (run, cuts) = run_with_cuts(&setup).await;
    for find_cut in [mid_search, mid_gate, mid_sealed_test] {
        assert_continues(&run, find_cut(&run, &cuts)).await;
    }
    assert_continues(&run, *cuts.last().unwrap()).await;
}

#[tokio::test]
async fn a_run_cut_at_any_entry_resumes_to_the_same_decisions() {
    let (run, cuts) = run_with_cuts(&short_setup()).await;
    assert_eq!(cuts.len(), all_events(&run).len());
    assert_ne!(trial_prompts(&run.events(Chain::Main), Stage::Gate).len(), 0);
    assert_cuts_resume(&run, &cuts, run.setup.settings.budget).await;
}

#[tokio::test]
async fn a_run_that_fails_after_every_few_calls_reaches_the_same_decisions() {
    let mut setup = short_setup();
    setup.settings.concurrency = 8;
    let whole = TestRun::finished(&setup, &model()).await;
    let (run, failing_model) = (TestRun::new(&setup), || FakeModel::failing_after(2, GAIN));
    run.execute(&failing_model(), None, Vec::new()).await.unwrap_err();
    let resumptions = call_keys(&whole).len().div_ceil(2) - 1;
    for _ in 1..resumptions {
        resume(&run, &failing_model(), setup.settings.budget).await.unwrap_err();
    }
    resume(&run, &failing_model(), setup.settings.budget).await.unwrap();
    assert_eq!(run.decisions(), whole.decisions());
    assert_eq!(select!(run.events(Chain::Main), Event::Aborted { .. } => ()).len(), resumptions);
}

#[tokio::test]
async fn a_phase_that_a_raised_budget_added_can_be_cut_and_resumed() {
    let run = TestRun::finished(&short_setup(), &model()).await;
    let budget = with_generations(&run.setup, 2);
    let resumption = vec![Event::Resumed { budget, policy: None }];
    let cuts = run.execute(&model(), None, resumption).await.unwrap();
    assert_eq!(select!(run.events(Chain::Main), Event::PhaseBegan { number } => *number), [2]);
    assert_cuts_resume(&run, &Vec::from_iter(cuts.into_iter().step_by(5)), budget).await;
}

#[tokio::test]
async fn resuming_a_finished_run_writes_nothing() {
    let run = TestRun::finished(&short_setup(), &model()).await;
    let before = journals(&run);
    resume(&run, &FakeModel::failing_after(0, GAIN), run.setup.settings.budget).await.unwrap();
    assert_eq!(journals(&run), before);
}

#[tokio::test]
async fn a_resume_whose_first_call_fails_changes_no_journal() {
    let (whole, cuts) = run_with_cuts(&short_setup()).await;
    let (budget, model) = (with_generations(&whole.setup, 2), FakeModel::failing_after(0, GAIN));
    let last = *cuts.last().unwrap();
    for cut in [cuts[0], cuts[5], mid_gate(&whole, &cuts), mid_sealed_test(&whole, &cuts), last] {
        let run = whole.cut_at(cut);
        // Even a torn last line must stay, since nothing is written in its place.
        let torn = run.text(Chain::Main) + "{\"hash\":";
        fs::write(run.folder.path().join(Chain::Main.file()), torn).unwrap();
        let before = journals(&run);
        let error = resume(&run, &model, budget).await.unwrap_err();
        assert_eq!(error.to_string(), "the model is down");
        assert_eq!(journals(&run), before, "{cut:?}");
        let error = change_loop(&run, &model, budget).await.unwrap_err();
        assert_eq!(error.to_string(), "the model is down");
        assert_eq!(journals(&run), before, "{cut:?}");
    }
}

#[tokio::test]
async fn a_resume_that_diverges_names_the_line_and_changes_no_journal() {
    let (whole, cuts) = run_with_cuts(&short_setup()).await;
    let run = edited(&whole, mid_sealed_test(&whole, &cuts), |event| match event {
        Event::Raced { .. } => vec![Event::Raced { placings: Vec::new() }],
        other => vec![other],
    });
    let index = run.events(Chain::Main).iter().position(|e| matches!(e, Event::Raced { .. }));
    let (before, model) = (journals(&run), model());
    let error = resume(&run, &model, run.setup.settings.budget).await.unwrap_err();
    let RunError::Diverged { file, line } = error else { panic!("{error}") };
    assert_eq!(file, "journal.jsonl");
    assert_eq!(line as usize, index.unwrap() + 1);
    assert_eq!(journals(&run), before);
    assert_eq!(model.calls().len(), 0);
}

#[tokio::test]
async fn reworded_removed_and_added_notes_do_not_stop_a_replay() {
    let (whole, cuts) = run_with_cuts(&short_setup()).await;
    assert_eq!(select!(whole.decisions(), Event::Noted { .. } => ()).len(), 1);
    let without_notes = |run: &TestRun| {
        let mut decisions = run.decisions();
        decisions.retain(|event| !matches!(event, Event::Noted { .. }));
        decisions
    };
    let note = Event::Noted { note: "An older host wrote this.".to_owned() };
    for copies in 0..3 {
        let run = edited(&whole, mid_sealed_test(&whole, &cuts), |event| match event {
            Event::Noted { .. } => vec![note.clone(); copies],
            Event::SearchEnded { .. } => [vec![note.clone(); copies], vec![event]].concat(),
            other => vec![other],
        });
        resume(&run, &model(), run.setup.settings.budget).await.unwrap();
        assert_eq!(without_notes(&run), without_notes(&whole));
        assert_eq!(select!(run.decisions(), Event::Noted { .. } => ()).len(), 2 * copies);
    }
}

#[tokio::test]
async fn a_checkpoint_at_any_entry_continues_on_fresh_instances() {
    let (run, cuts) = run_with_cuts(&short_setup()).await;
    for cut in cuts {
        assert_continues(&run, cut).await;
    }
}

#[tokio::test]
async fn a_checkpoint_continues_a_longer_run_from_each_stage() {
    assert_continues_from_each_stage(setup()).await;
}

#[tokio::test]
async fn a_checkpoint_continues_on_fresh_rows() {
    let data = DataSet {
        file_name: "rows.csv".to_owned(),
        digest: Digest::default(),
        // With fewer rows than this, a run has no gate.
        rows: 600,
        input_field: "input".to_owned(),
        target_field: "target".to_owned(),
    };
    assert_continues_from_each_stage(Setup { data: Some(data), ..setup() }).await;
}

#[tokio::test]
async fn a_checkpoint_recognises_prompts_that_a_template_wrapped() {
    let mut setup = setup();
    setup.baseline = Artifact::new(format!("{}\n\nProblem: {{input}}", setup.baseline.text));
    let input = "input".to_owned();
    setup.settings.template =
        Template { placeholders: vec![input.clone()], input: Some(input), fixed: Vec::new() };
    assert_continues_from_each_stage(setup).await;
}

#[tokio::test]
async fn a_checkpoint_does_not_search_on_the_instances_that_chose_the_level() {
    let mut setup = short_setup();
    setup.settings.level = None;
    let run = TestRun::finished(&setup, &model()).await;
    let old = run.events(Chain::Main);
    change_loop(&run, &model(), with_generations(&setup, 2)).await.unwrap();
    let raced = trial_prompts(&run.events(Chain::Main)[old.len()..], Stage::Race);
    assert_ne!(raced.len(), 0);
    assert_eq!(&raced & &trial_prompts(&old, Stage::Levelling), HashSet::new());
}

#[tokio::test]
async fn a_checkpoint_keeps_the_confirmed_champion() {
    let mut setup = setup();
    // With no deletions, no shorter skill can tie the champion.
    setup.settings.feedback = false;
    let run = TestRun::finished(&setup, &FakeModel::new(100)).await;
    change_loop(&run, &model(), with_generations(&run.setup, 3)).await.unwrap();
    let events = run.events(Chain::Main);
    let champion = select!(events, Event::ChampionReplaced { champion } => *champion)[0];
    let finalists =
        select!(events, Event::SealOpened { artifact, confirmed, .. } => (*artifact, *confirmed));
    assert_eq!(finalists, [(champion, true); 2]);
    assert_eq!(select!(events, Event::GateTested { .. } => ()).len(), 1);
}

#[tokio::test]
async fn a_checkpoint_counts_the_older_loops_calls_against_the_budget() {
    let run = TestRun::finished(&short_setup(), &model()).await;
    // This pays for one generation of 7 calls, most of another, and 8 test calls.
    let calls = call_keys(&run).len() as u64 + 7 + 6 + 8;
    let model = model();
    change_loop(&run, &model, Budget { calls, ..with_generations(&run.setup, 9) }).await.unwrap();
    assert_eq!(model.calls().iter().filter(|call| call.role == Role::Improver).count(), 1);
    assert!(call_keys(&run).len() as u64 <= calls);
}

#[tokio::test]
async fn a_checkpoint_is_refused_if_sealed_entries_are_lost() {
    let (whole, cuts) = run_with_cuts(&short_setup()).await;
    let last = *cuts.last().unwrap();
    let shortened = whole.cut_at(Cut { sealed: 1, ..last });
    fs::remove_file(whole.folder.path().join(Chain::Sealed.file())).unwrap();
    for run in [shortened, whole] {
        let error = Checkpoint::read(&run.folder, &run.setup, last.main).err();
        let Some(OpenError::Damaged { path, .. }) = error else { panic!("{error:?}") };
        assert_eq!(path, run.folder.path().join(Chain::Sealed.file()));
    }
}

#[tokio::test]
async fn a_continued_run_can_be_cut_at_any_entry_and_resumed() {
    let (whole, cuts) = run_with_cuts(&short_setup()).await;
    let run = whole.cut_at(mid_sealed_test(&whole, &cuts));
    let budget = with_generations(&run.setup, 2);
    let cuts = change_loop(&run, &model(), budget).await.unwrap();
    let decisions = run.decisions();
    assert_eq!(select!(decisions, Event::GenerationBegan { number } => *number), [0, 1, 2]);
    assert_cuts_resume(&run, &cuts, budget).await;
}

#[tokio::test]
async fn a_run_continued_mid_search_or_after_its_end_can_be_cut_and_resumed() {
    let mut setup = short_setup();
    setup.settings.budget.generations = 2;
    let (whole, cuts) = run_with_cuts(&setup).await;
    for cut in [mid_search(&whole, &cuts), *cuts.last().unwrap()] {
        let (run, budget) = (whole.cut_at(cut), with_generations(&setup, 3));
        let cuts = change_loop(&run, &model(), budget).await.unwrap();
        assert_cuts_resume(&run, &Vec::from_iter(cuts.into_iter().step_by(8)), budget).await;
    }
}

#[tokio::test]
async fn a_second_change_of_loop_avoids_the_instances_of_both_earlier_loops() {
    let run = TestRun::finished(&short_setup(), &model()).await;
    for generations in [2, 3] {
        change_loop(&run, &model(), with_generations(&run.setup, generations)).await.unwrap();
    }
    let events = all_events(&run);
    assert_eq!(select!(events, Event::PhaseBegan { number } => *number), [2, 3]);
    assert_eq!(trial_prompts(&events, Stage::Gate).len(), 3 * 2);
    assert_eq!(trial_prompts(&events, Stage::Seal).len(), 3 * 2);
}
