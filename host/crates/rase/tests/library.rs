//! The library as a program uses it, with a simulated model.

use std::{
    env, fs,
    path::Path,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use rase::{
    CancellationToken, Error, Host, HostBuilder, Policy, Reporter, RunSpec, ScoredRow,
    experiment::ExperimentOptions,
    plugins::Cache,
    record::Entry,
    report::{History, experiment::Ending},
};
use serde_json::json;
use tempfile::tempdir;

fn builder() -> HostBuilder {
    Host::builder().cache(Cache::at(Path::new(env!("CARGO_TARGET_TMPDIR")).join("library-cache")))
}

fn spec(folder: &Path) -> RunSpec {
    let mut spec: RunSpec =
        toml::from_str("dry-run = true\ntask = 'username'\ngenerations = 1").unwrap();
    spec.run.log_dir = Some(folder.to_owned());
    spec
}

/// Counts the entries that it is told of, and cancels `token` at the `cancel_at`th.
#[derive(Default)]
struct Counter {
    entries: AtomicU64,
    cancel_at: Option<u64>,
    token: CancellationToken,
}

impl Reporter for Counter {
    fn entry_written(&self, _: &Entry, _: &History) {
        if Some(self.entries.fetch_add(1, Ordering::Relaxed) + 1) == self.cancel_at {
            self.token.cancel();
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn two_hosts_keep_their_own_policies_and_reporters() {
    let folder = tempdir().unwrap();
    let counters: [Arc<Counter>; 2] = Default::default();
    let policy = Policy::from_toml("the test", "[ceilings]\nmax-calls = 150").unwrap();
    let strict = builder().policy(policy).reporter(counters[0].clone()).build().unwrap();
    let lax = builder().reporter(counters[1].clone()).build().unwrap();

    let mut spec = spec(folder.path());
    let (first, second) = tokio::join!(strict.run(&spec), lax.run(&spec));
    let runs = [first.unwrap(), second.unwrap()];
    assert_eq!(runs.each_ref().map(|run| run.history.budget.calls), [150, 1500]);
    for (run, counter) in runs.iter().zip(&counters) {
        // The first entry is reported by `run_started`.
        assert_eq!(counter.entries.load(Ordering::Relaxed), run.history.entries - 1);
    }

    spec.budget.max_calls = Some(200);
    let (refused, allowed) = tokio::join!(strict.run(&spec), lax.run(&spec));
    assert!(matches!(refused, Err(Error::Refused(_))), "{refused:?}");
    assert_eq!(allowed.unwrap().history.budget.calls, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cancelled_run_resumes_to_the_result_of_an_unbroken_one() {
    let (folder, directory) = (tempdir().unwrap(), env::current_dir().unwrap());
    let counter = Arc::new(Counter { cancel_at: Some(40), ..Counter::default() });
    let host = builder().reporter(counter.clone()).build().unwrap();
    let spec = spec(folder.path());

    let error = host.with_cancellation(counter.token.clone()).run(&spec).await.unwrap_err();
    assert!(error.is_cancelled(), "{error:?}");
    let Error::Stopped { folder: stopped, .. } = error else { panic!("{error:?}") };
    assert_eq!(rase::read_history(&stopped).unwrap().phase.outcome, None);

    let resumed = host.resume(&stopped, &RunSpec::default()).await.unwrap();
    let unbroken = host.run(&spec).await.unwrap();
    assert_eq!(resumed.best(), unbroken.best());
    assert_eq!(json!(resumed.summary())["sealed"], json!(unbroken.summary())["sealed"]);
    assert_eq!(resumed.history.total_cost().calls, unbroken.history.total_cost().calls);
    assert_eq!(env::current_dir().unwrap(), directory);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_spec_is_checked_as_its_flags_would_be() {
    let (folder, host) = (tempdir().unwrap(), builder().build().unwrap());
    let refusal = async |change: fn(&mut RunSpec)| {
        let mut spec = spec(folder.path());
        change(&mut spec);
        match host.run(&spec).await {
            Err(Error::Input(message)) => message,
            other => panic!("{other:?}"),
        }
    };
    let message = refusal(|spec| spec.search.population = Some(0)).await;
    assert!(message.contains("'--population <N>'"), "{message}");
    assert_eq!(
        refusal(|spec| spec.tasks.data = Some("rows.csv".into())).await,
        "--task cannot be used with --data. Leave one out"
    );
    assert_eq!(
        refusal(|spec| spec.document.loops = Some(2)).await,
        "`run` does not take --loops. Leave it out"
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_altered_run_fails_with_the_place_of_its_flaw() {
    let (folder, host) = (tempdir().unwrap(), builder().build().unwrap());
    let run = host.run(&spec(folder.path())).await.unwrap();
    let journal = run.folder.join("journal.jsonl");
    let mut lines = Vec::from_iter(fs::read_to_string(&journal).unwrap().lines().map(String::from));
    lines.remove(4);
    fs::write(&journal, lines.join("\n") + "\n").unwrap();
    match host.verify(&run.folder, None, &RunSpec::default()).await {
        Err(Error::Flawed(flaw)) => {
            assert_eq!((&*flaw.file, flaw.line), ("journal.jsonl", Some(5)))
        }
        other => panic!("{other:?}"),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn answers_are_scored_row_by_row() {
    let (folder, host) = (tempdir().unwrap(), builder().build().unwrap());
    let (rows, responses) = (folder.path().join("rows.csv"), folder.path().join("answers.jsonl"));
    fs::write(&rows, "question,answer\n1+1,2\n2+2,4\n").unwrap();
    fs::write(&responses, "{\"response\": \"2\"}\n{\"response\": \"5\"}\n").unwrap();
    let mut spec = RunSpec::default();
    spec.tasks.data = Some(rows);
    let scores = host.score(&responses, &spec).await.unwrap();
    assert_eq!(Vec::from_iter(scores.rows.iter().map(ScoredRow::score)), [Some(1.0), Some(0.0)]);
    assert_eq!(scores.mean(), Some(0.5));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_experiment_runs_in_this_process() {
    let (folder, host) = (tempdir().unwrap(), builder().build().unwrap());
    let file = folder.path().join("x.toml");
    let text = "task = 'username'\ngenerations = 1\nmax-calls = 120\nseeds = 2\n\
                arms = ['full', 'sampling']\nrecursion = false";
    fs::write(&file, text).unwrap();
    let options = ExperimentOptions { out: Some(folder.path().join("out")), dry_run: true };
    let experiment = host.experiment(&file, &options).await.unwrap();
    assert_eq!(experiment.unfinished_cells(), [0, 1, 2, 3]);

    let findings = experiment.run().await.unwrap();
    assert_eq!(Vec::from_iter(findings.runs.iter().map(|run| run.ending)), [Ending::Finished; 4]);
    assert!(experiment.unfinished_cells().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_records_the_commit_that_made_it() {
    let repository = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../.git");
    let head = Command::new("git").args(["--git-dir", repository, "rev-parse", "HEAD"]).output();
    // A source archive has no repository, and its runs name no commit.
    let head = head.ok().filter(|output| output.status.success());
    let head = head.map(|output| String::from_utf8(output.stdout).unwrap().trim().to_owned());
    let folder = tempdir().unwrap();
    let run = builder().build().unwrap().run(&spec(folder.path())).await.unwrap();
    assert_eq!(run.history.setup.host_commit, head);
}
