//! `rase-host verify`: the chains, the arithmetic, the verdicts and the summary, with no model.

mod answers;
mod summary;
mod verdicts;

use std::{fmt, fs::File, io::BufReader};

use rase_core::Digest;
use rase_record::{Chain, ChainError, Entry, Event, OpenError, Reader, RunFolder, Setup};
use rase_report::{Audit, History};
use serde::Serialize;
use serde_json::json;

use self::{answers::Answers, summary::StoredSummary, verdicts::Verdicts};
use crate::{
    cli::VerifyFlags,
    display,
    error::{Error, Result},
    frozen,
};

/// The first record that does not hold.
#[derive(Debug, Serialize)]
struct Flaw {
    file: String,
    line: Option<u64>,
    fault: String,
}

impl Flaw {
    fn at(chain: Chain, line: u64, fault: impl Into<String>) -> Self {
        Self { file: chain.file().to_owned(), line: Some(line), fault: fault.into() }
    }

    fn of(file: &str, fault: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line: None, fault: fault.into() }
    }

    fn in_chain(chain: Chain) -> impl Fn(ChainError) -> Self {
        move |error| Self::at(chain, error.line, error.fault)
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(", line {line},")).unwrap_or_default();
        write!(f, "{}{line} {}", self.file, self.fault)
    }
}

pub async fn verify(flags: &VerifyFlags) -> Result<()> {
    let folder = RunFolder::open(&flags.run)?;
    let checked = match frozen::setup_of(&folder) {
        Ok(setup) => Verifier::run(&folder, setup, flags).await?,
        Err(OpenError::Damaged { cause, .. }) => Err(Flaw::in_chain(Chain::Main)(cause)),
        Err(error) => return Err(error.into()),
    };
    match checked {
        Ok(verifier) => verifier.report(flags),
        Err(flaw) => {
            if flags.json {
                display::json(&json!({ "ok": false, "flaw": flaw }))?;
            }
            Err(Error::failed(format!("{flaw}. The run was altered or damaged")))
        }
    }
}

type Entries = Reader<BufReader<File>>;

struct Verifier<'f> {
    folder: &'f RunFolder,
    audit: Audit,
    history: History,
    answers: Option<Answers>,
    verdicts: Verdicts,
    summary: Option<StoredSummary>,
    sealed: Option<Entries>,
    sealed_head: Digest,
    entries: u64,
    left_out: Vec<String>,
}

impl<'f> Verifier<'f> {
    async fn run(
        folder: &'f RunFolder,
        setup: Setup,
        flags: &VerifyFlags,
    ) -> Result<Result<Self, Flaw>> {
        let main = folder.entries(Chain::Main)?;
        let has_sealed = folder.has(Chain::Sealed.file());
        let sealed = has_sealed.then(|| folder.entries(Chain::Sealed)).transpose()?;
        let sandbox = crate::catalog::open_sandbox(frozen::limits_of(&setup))?;
        Ok(async {
            let mut verifier = Self {
                folder,
                answers: Answers::load(folder, &setup, &sandbox, flags).await,
                verdicts: Verdicts::load(folder, &setup, sandbox, flags).await?,
                summary: StoredSummary::read(folder)?,
                audit: Audit::new(setup.clone(), has_sealed),
                history: History::new(setup),
                sealed,
                sealed_head: Digest::default(),
                entries: 0,
                left_out: Vec::new(),
            };
            let walked = verifier.walk(main).await;
            // The verdicts that still wait come before whatever ended the walk.
            verifier.verdicts.settle().await?;
            walked?;
            verifier.check_end(flags.expect)?;
            Ok(verifier)
        }
        .await)
    }

    async fn walk(&mut self, mut main: Entries) -> Result<(), Flaw> {
        for entry in &mut main {
            let entry = entry.map_err(Flaw::in_chain(Chain::Main))?;
            if let Event::Finished { sealed_head, .. } = entry.event {
                self.walk_sealed(Some(sealed_head)).await?;
            }
            self.check(Chain::Main, &entry).await?;
            self.history.apply(&entry);
            if let Some(summary) = &mut self.summary {
                summary.check_at(&self.history, self.folder)?;
            }
        }
        self.left_out.extend(main.is_torn().then(|| "the journal's torn last line".to_owned()));
        self.walk_sealed(None).await
    }

    /// Up to the entry with the hash `until`, or to the end.
    async fn walk_sealed(&mut self, until: Option<Digest>) -> Result<(), Flaw> {
        while until != Some(self.sealed_head)
            && let Some(sealed) = &mut self.sealed
        {
            let Some(entry) = sealed.next() else {
                let fault = "lacks the hash that the main journal gives for its end";
                return until.map_or(Ok(()), |_| Err(Flaw::of(Chain::Sealed.file(), fault)));
            };
            let entry = entry.map_err(Flaw::in_chain(Chain::Sealed))?;
            if until.is_none() && self.history.phase.outcome.is_some() {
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
        self.verdicts.hear(chain, line, &entry.event).await
    }

    fn check_end(&mut self, expected: Option<Digest>) -> Result<(), Flaw> {
        let head = self.history.head;
        if expected.is_some_and(|expected| expected != head) {
            return Err(Flaw::of(Chain::Main.file(), format!("ends at another hash, {head}")));
        }
        match &self.summary {
            Some(summary) => summary.check_was_met()?,
            None => self.left_out.push("summary.json, which is absent".to_owned()),
        }
        if self.sealed.is_none() && self.history.setup.settings.document.is_none() {
            let what = "the sealed answers and their verdicts, as sealed/ is absent. The interval \
                        was checked against the scores in the main journal";
            self.left_out.push(what.to_owned());
        }
        self.left_out.extend(self.answers.as_ref().and_then(Answers::left_out));
        self.left_out.extend(self.verdicts.left_out());
        Ok(())
    }

    fn report(&self, flags: &VerifyFlags) -> Result<()> {
        let (history, checked) = (&self.history, self.audit.checked());
        let (hash, outcome) = (history.head, history.phase.outcome);
        if flags.json {
            let mut counts = json!(checked);
            counts["entries"] = self.entries.into();
            counts["answers"] = self.answers.as_ref().map_or(0, |again| again.confirmed).into();
            counts["verdicts"] = self.verdicts.confirmed.into();
            return display::json(&json!({
                "ok": true, "simulated": history.is_simulated(), "outcome": outcome,
                "hash": hash, "checked": counts, "left_out": self.left_out,
            }));
        }
        let counts = [
            (self.entries, "record"),
            (checked.calls, "call"),
            (self.verdicts.confirmed, "verdict"),
            (checked.races, "race"),
            (checked.gate_tests, "gate test"),
            (checked.sealed_tests, "sealed test"),
        ];
        let counts = counts.map(|(count, noun)| display::counted(count, noun)).join(", ");
        let mut lines = vec![display::labelled("Verified", counts)];
        lines.extend(self.left_out.iter().map(|what| display::labelled("Left out", what)));
        let outcome = outcome.map_or("none yet".to_owned(), |outcome| outcome.to_string());
        let label = if history.is_simulated() { " (SIMULATED)" } else { "" };
        lines.push(display::labelled("Outcome", outcome + label));
        lines.push(display::labelled("Hash", hash));
        lines.push(match flags.expect {
            Some(_) => "It is the hash that --expect gives.".to_owned(),
            None => "Anyone can write a whole new chain, so this shows damage and edits only \
                     against a\nfinal hash that you trust. --expect compares it with one."
                .to_owned(),
        });
        display::result(&lines.join("\n"))
    }
}
