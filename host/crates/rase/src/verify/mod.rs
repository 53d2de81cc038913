//! Checks a stored run with no model: its chains, its arithmetic, its verdicts and its files.

mod answers;
mod derived;
mod summary;
mod verdicts;

use std::{fs::File, io::BufReader, path::Path};

use rase_core::{Digest, stats::Outcome};
use rase_plugins::Loader;
use rase_record::{Chain, Entry, Event, OpenError, Reader, RunFolder, Setup};
use rase_report::{Audit, Checked, Files};
use serde::Serialize;

use self::{
    answers::AnswerCheck, derived::DerivedFiles, summary::StoredSummary, verdicts::VerdictCheck,
};
use crate::{
    error::{Error, Result},
    flaw::Flaw,
    host::Host,
    spec::{RunSpec, takes},
    stored,
};

/// What was checked in a run that has no flaw.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Verification {
    pub simulated: bool,
    /// It is `None` until the run has finished.
    pub outcome: Option<Outcome>,
    /// The hash of the journal's last entry.
    pub hash: Digest,
    pub checked: CheckedCounts,
    /// Each part that could not be checked, with the reason.
    pub left_out: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct CheckedCounts {
    #[serde(flatten)]
    pub audited: Checked,
    pub entries: u64,
    /// The answers that a skill module or a harness gave again, and the episodes that were played again.
    pub answers: u64,
    /// The verdicts that an evaluator gave again.
    pub verdicts: u64,
}

impl Host {
    /// Checks the stored run in the folder `run`, and fails with [`Error::Flawed`] if it was altered.
    ///
    /// Anyone can write a whole new chain, so edits show only against an `expected` final hash that
    /// you trust. `spec` may set `offline` and `compile-timeout`.
    pub async fn verify(
        &self,
        run: &Path,
        expected: Option<Digest>,
        spec: &RunSpec,
    ) -> Result<Verification> {
        spec.check_keys("verify", takes::verify)?;
        spec.check_values()?;
        let folder = stored::open(run)?;
        let setup = folder.setup().map_err(|error| match error {
            OpenError::Damaged { cause, .. } => Flaw::in_chain(Chain::Main)(cause).into(),
            error => Error::from(error),
        })?;
        let loader = self.loader_for(&setup, spec)?;
        self.until_cancelled(async {
            let main = folder.entries(Chain::Main)?;
            let derived = DerivedFiles::default();
            let mut verifier = Verifier::new(self, &loader, &folder, &derived, setup).await?;
            let walked = verifier.walk(main).await;
            // The verdicts that are still queued come before whatever ended the walk.
            verifier.verdicts.flush().await?;
            walked?;
            Ok(verifier.finish(expected)?)
        })
        .await
    }
}

type Entries = Reader<BufReader<File>>;

struct Verifier<'f> {
    folder: &'f RunFolder,
    audit: Audit,
    files: Files<'f>,
    derived: &'f DerivedFiles,
    answers: Option<AnswerCheck>,
    verdicts: VerdictCheck,
    summary: Option<StoredSummary>,
    sealed: Option<Entries>,
    sealed_head: Digest,
    entries: u64,
    left_out: Vec<String>,
}

impl<'f> Verifier<'f> {
    async fn new(
        host: &Host,
        loader: &Loader,
        folder: &'f RunFolder,
        derived: &'f DerivedFiles,
        setup: Setup,
    ) -> Result<Self> {
        let has_sealed = folder.has(Chain::Sealed.file());
        let verdicts = VerdictCheck::load(host, loader, folder, &setup).await?;
        Ok(Self {
            folder,
            sealed: has_sealed.then(|| folder.entries(Chain::Sealed)).transpose()?,
            answers: AnswerCheck::load(host, loader, folder, &setup, &verdicts.tasks).await,
            verdicts,
            summary: StoredSummary::read(folder)?,
            audit: Audit::new(setup.clone(), has_sealed),
            files: Files::new(derived, setup),
            derived,
            sealed_head: Digest::default(),
            entries: 0,
            left_out: Vec::new(),
        })
    }

    async fn walk(&mut self, mut main: Entries) -> Result<(), Flaw> {
        for entry in &mut main {
            let entry = entry.map_err(Flaw::in_chain(Chain::Main))?;
            if let Event::Finished { sealed_head, .. } | Event::LoopChanged { sealed_head, .. } =
                entry.event
            {
                self.walk_sealed(Some(sealed_head)).await?;
            }
            self.check(Chain::Main, &entry).await?;
            self.files.apply(&entry).expect("hashes are kept in memory");
            if let Some(summary) = &mut self.summary {
                summary.check_at(self.files.history(), self.folder)?;
            }
        }
        self.left_out.extend(main.is_torn().then(|| "the journal's torn last line".to_owned()));
        self.walk_sealed(None).await
    }

    /// Checks the sealed chain up to the entry with the hash `until`, or to its end.
    async fn walk_sealed(&mut self, until: Option<Digest>) -> Result<(), Flaw> {
        while until != Some(self.sealed_head)
            && let Some(sealed) = &mut self.sealed
        {
            let Some(entry) = sealed.next() else {
                let fault = "lacks the hash that the main journal gives for its end";
                return until.map_or(Ok(()), |_| Err(Flaw::of(Chain::Sealed.file(), fault)));
            };
            let entry = entry.map_err(Flaw::in_chain(Chain::Sealed))?;
            if until.is_none() && self.files.history().phase.outcome.is_some() {
                return Err(Flaw::at(Chain::Sealed, entry.seq + 1, "comes after the test's end"));
            }
            self.check(Chain::Sealed, &entry).await?;
            self.sealed_head = entry.hash;
        }
        Ok(())
    }

    async fn check(&mut self, chain: Chain, entry: &Entry) -> Result<(), Flaw> {
        self.entries += 1;
        let line = entry.seq + 1;
        self.audit.check(chain, &entry.event).map_err(|fault| Flaw::at(chain, line, fault))?;
        if let Some(answers) = &mut self.answers
            && !answers.agrees(&entry.event).await
        {
            return Err(Flaw::at(chain, line, "holds an answer that its calls do not lead to"));
        }
        self.verdicts.enqueue(chain, line, &entry.event).await
    }

    fn finish(mut self, expected: Option<Digest>) -> Result<Verification, Flaw> {
        let head = self.files.history().head;
        if expected.is_some_and(|expected| expected != head) {
            return Err(Flaw::of(Chain::Main.file(), format!("ends at another hash, {head}")));
        }
        self.summary.iter().try_for_each(StoredSummary::check_was_reached)?;
        if self.sealed.is_none() && !self.files.history().setup.settings.has_one_instance() {
            let what = "the sealed answers and their verdicts, as sealed/ is absent. The interval \
                        was checked against the scores in the main journal";
            self.left_out.push(what.to_owned());
        }
        if self.files.history().setup.settings.application_answers() {
            let what =
                "how the application came to its outputs, which were recorded as it gave them";
            self.left_out.push(what.to_owned());
        }
        self.left_out.extend(self.answers.as_ref().and_then(AnswerCheck::left_out));
        self.left_out.extend(self.verdicts.left_out());
        self.files.write_all().expect("hashes are kept in memory");
        self.left_out.extend(self.derived.compare(self.folder, self.files.history())?);
        Ok(Verification {
            hash: head,
            outcome: self.files.history().phase.outcome,
            simulated: self.files.history().is_simulated(),
            checked: CheckedCounts {
                entries: self.entries,
                verdicts: self.verdicts.confirmed
                    + self.answers.as_ref().map_or(0, |it| it.episodes),
                answers: self.answers.map_or(0, |answers| answers.confirmed),
                audited: self.audit.checked(),
            },
            left_out: self.left_out,
        })
    }
}
