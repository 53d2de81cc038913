//! Writing the journals, or following them where they are already written.
//!
//! Resuming is running the loop again. While a journal has entries ahead, each step that the loop
//! records must be the next one there, and what the loop cannot work out again (replies, verdicts,
//! time stops, new budgets) is taken from it. Past its end, events are appended.

use std::{collections::VecDeque, fs::File, io::BufReader, time::Duration};

use rase_core::{Budget, Digest};
use rase_record::{Chain, Entry, Event, Journal, Reader, RunFolder, WriteError};

use crate::error::RunError;

/// Receives each new entry of the main journal as it is written.
pub trait Observer {
    fn observe(&mut self, entry: &Entry) -> Result<(), WriteError>;
}

/// The observer of calls that belong to no run.
pub struct NoObserver;

impl Observer for NoObserver {
    fn observe(&mut self, _: &Entry) -> Result<(), WriteError> {
        Ok(())
    }
}

/// The number of entries in each chain that an older loop wrote. They are not replayed.
#[derive(Debug, Clone, Copy, Default)]
pub struct ReplayStart {
    pub(crate) main: usize,
    pub(crate) sealed: usize,
    /// The hash of the last of those sealed entries.
    pub(crate) sealed_head: Digest,
}

/// A recorded entry that is not a step of the loop, so the loop need not repeat it.
enum SideEntry {
    Note { elapsed_ms: u64 },
    Budget(Budget),
}

/// The position of the loop in one chain.
struct ChainCursor {
    journal: Journal,
    unread: Option<Reader<BufReader<File>>>,
    /// The next recorded entry that is a step of the loop.
    ahead: Option<Entry>,
    /// The hash of the last step that was passed or written.
    head: Digest,
    elapsed_ms: u64,
}

impl ChainCursor {
    fn new(journal: Journal, unread: Option<Reader<BufReader<File>>>) -> Self {
        Self { journal, unread, ahead: None, head: Digest::default(), elapsed_ms: 0 }
    }
}

pub struct Recorder<'a> {
    /// One cursor for each chain, indexed by [`Chain`].
    cursors: [ChainCursor; 2],
    observer: &'a mut dyn Observer,
    /// The main chain's entries between the last step and the next recorded one.
    side_entries: VecDeque<SideEntry>,
    /// The budget of a resumption that was just passed.
    new_budget: Option<Budget>,
    /// The events since the run was resumed, with their times in milliseconds. They are held back
    /// until one is worth keeping, so that an early failure leaves the journal unchanged.
    unwritten: Vec<(u64, Event)>,
}

impl<'a> Recorder<'a> {
    /// Replays the folder's journals from `start`. `journal` is the main one, and `resumption`
    /// holds the events that will mark where this process resumed the run, of which the first is
    /// `Resumed`. A new run has none.
    pub fn open(
        folder: &RunFolder,
        journal: Journal,
        observer: &'a mut dyn Observer,
        start: ReplayStart,
        resumption: Vec<Event>,
    ) -> Result<Self, RunError> {
        let mut sealed = folder.journal(Chain::Sealed, |_| Ok(()))?;
        sealed.follow_clock_of(&journal);
        let unread = |chain, skipped| {
            let mut entries = folder.entries(chain)?;
            entries.by_ref().take(skipped).for_each(drop);
            Ok::<_, RunError>(Some(entries))
        };
        let now = journal.elapsed().as_millis() as u64;
        let mut recorder = Self {
            cursors: [
                ChainCursor::new(journal, unread(Chain::Main, start.main)?),
                ChainCursor {
                    head: start.sealed_head,
                    ..ChainCursor::new(sealed, unread(Chain::Sealed, start.sealed)?)
                },
            ],
            unwritten: resumption.into_iter().map(|event| (now, event)).collect(),
            ..Self::discarding(observer)
        };
        recorder.advance(Chain::Main)?;
        recorder.advance(Chain::Sealed)?;
        Ok(recorder)
    }

    /// A recorder that writes nothing, for simulations.
    pub fn discarding(observer: &'a mut dyn Observer) -> Self {
        let cursors = [(); 2].map(|()| ChainCursor::new(Journal::discarding(), None));
        Self {
            cursors,
            observer,
            side_entries: VecDeque::new(),
            new_budget: None,
            unwritten: Vec::new(),
        }
    }

    pub(crate) fn ahead(&self, chain: Chain) -> Option<&Event> {
        self.cursors[chain as usize].ahead.as_ref().map(|entry| &entry.event)
    }

    pub(crate) fn record(&mut self, chain: Chain, event: Event) -> Result<(), RunError> {
        if let Event::Noted { .. } = event {
            if let Some(&SideEntry::Note { elapsed_ms }) = self.side_entries.front() {
                self.side_entries.pop_front();
                self.cursors[Chain::Main as usize].elapsed_ms = elapsed_ms;
                self.apply_budgets();
                return Ok(());
            } else if self.ahead(Chain::Main).is_some() {
                // The host that wrote this part of the journal made no note here.
                return Ok(());
            }
        }
        match self.ahead(chain) {
            Some(recorded) if recorded.is_same_decision(&event) => {
                return self.pass(chain).map(drop);
            }
            Some(_) => self.check_caught_up(chain)?,
            // The sealed chain is written first, so it can never be behind the main one.
            None => self.check_caught_up(Chain::Main)?,
        }
        self.skip_side_entries();
        let elapsed_ms = self.clock().as_millis() as u64;
        self.cursors[chain as usize].elapsed_ms = elapsed_ms;
        let is_worth_keeping = chain == Chain::Sealed
            || matches!(
                event,
                Event::Call { .. }
                    | Event::Finished { .. }
                    | Event::Compared { .. }
                    | Event::Rechecked { .. }
            );
        if !self.unwritten.is_empty() && !is_worth_keeping {
            self.unwritten.push((elapsed_ms, event));
            return Ok(());
        }
        for (elapsed_ms, event) in std::mem::take(&mut self.unwritten) {
            self.append(Chain::Main, elapsed_ms, event)?;
        }
        Ok(self.append(chain, elapsed_ms, event)?)
    }

    fn append(&mut self, chain: Chain, elapsed_ms: u64, event: Event) -> Result<(), WriteError> {
        let is_milestone = event.is_milestone();
        if is_milestone {
            self.sync(Chain::Sealed)?;
        }
        let cursor = &mut self.cursors[chain as usize];
        let entry = cursor.journal.append_at(elapsed_ms, event)?;
        cursor.head = entry.hash;
        if is_milestone {
            self.sync(Chain::Main)?;
        }
        if chain == Chain::Main { self.observer.observe(&entry) } else { Ok(()) }
    }

    /// Consumes the next recorded step, and returns its event unchecked.
    pub(crate) fn pass(&mut self, chain: Chain) -> Result<Option<Event>, RunError> {
        let cursor = &mut self.cursors[chain as usize];
        let Some(entry) = cursor.ahead.take() else { return Ok(None) };
        (cursor.head, cursor.elapsed_ms) = (entry.hash, entry.elapsed_ms);
        if chain == Chain::Main {
            self.skip_side_entries();
        }
        self.advance(chain)?;
        Ok(Some(entry.event))
    }

    /// Fails if the chain still has a recorded step ahead, since nothing new may happen until then.
    pub(crate) fn check_caught_up(&self, chain: Chain) -> Result<(), RunError> {
        match &self.cursors[chain as usize].ahead {
            Some(entry) => Err(RunError::Diverged { file: chain.file(), line: entry.seq + 1 }),
            None => Ok(()),
        }
    }

    /// Records that the run stopped, unless this resumption has written nothing yet. A stop is not
    /// a step of the loop, so it may come at any point.
    pub(crate) fn abort(&mut self, cause: String) -> Result<(), WriteError> {
        if !self.unwritten.is_empty() {
            return Ok(());
        }
        let entry = self.cursors[Chain::Main as usize].journal.append(Event::Aborted { cause })?;
        self.sync(Chain::Sealed)?;
        self.sync(Chain::Main)?;
        self.observer.observe(&entry)
    }

    pub(crate) fn sync(&self, chain: Chain) -> Result<(), WriteError> {
        self.cursors[chain as usize].journal.sync()
    }

    pub(crate) fn take_new_budget(&mut self) -> Option<Budget> {
        self.new_budget.take()
    }

    pub(crate) fn sealed_head(&self) -> Digest {
        self.cursors[Chain::Sealed as usize].head
    }

    /// The time of the latest step. A resumed run sees the same value, so decisions may depend on
    /// it.
    pub(crate) fn now(&self) -> Duration {
        Duration::from_millis(self.cursors[Chain::Main as usize].elapsed_ms)
    }

    /// The actual working time so far. A decision that depends on it must be journalled.
    pub(crate) fn clock(&self) -> Duration {
        self.cursors[Chain::Main as usize].journal.elapsed()
    }

    /// Reads up to the next step. At the end of the main chain, this resumption's budget follows.
    fn advance(&mut self, chain: Chain) -> Result<(), RunError> {
        let cursor = &mut self.cursors[chain as usize];
        while cursor.ahead.is_none()
            && let Some(unread) = &mut cursor.unread
        {
            let entry = unread.next().transpose();
            match entry
                .map_err(|cause| RunError::Diverged { file: chain.file(), line: cause.line })?
            {
                Some(Entry { event: Event::Aborted { .. }, .. }) => {}
                Some(Entry { event: Event::Resumed { budget, .. }, .. }) => {
                    self.side_entries.push_back(SideEntry::Budget(budget))
                }
                Some(Entry { event: Event::Noted { .. }, elapsed_ms, .. }) => {
                    self.side_entries.push_back(SideEntry::Note { elapsed_ms })
                }
                Some(step) => cursor.ahead = Some(step),
                None => {
                    cursor.unread = None;
                    if let (Chain::Main, Some((_, Event::Resumed { budget, .. }))) =
                        (chain, self.unwritten.first())
                    {
                        self.side_entries.push_back(SideEntry::Budget(*budget));
                    }
                }
            }
        }
        self.apply_budgets();
        Ok(())
    }

    /// Applies the queued budgets up to the next note. A budget that was raised after a note must
    /// not apply before the loop reaches that note.
    fn apply_budgets(&mut self) {
        while let Some(&SideEntry::Budget(budget)) = self.side_entries.front() {
            self.side_entries.pop_front();
            self.new_budget = Some(budget);
        }
    }

    /// Skips the recorded notes that this host does not make, and applies the queued budgets.
    fn skip_side_entries(&mut self) {
        self.side_entries.retain(|aside| matches!(aside, SideEntry::Budget(_)));
        self.apply_budgets();
    }
}
