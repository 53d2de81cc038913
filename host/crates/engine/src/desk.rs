//! Where every model call is metered, made and journalled.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{StreamExt, stream::FuturesUnordered};
use rase_core::{Call, Digest, Reply, Role, split::SplitName};
use rase_model::{Admission, Answer, Backend, Budget, Ledger, Patience, Resource};
use rase_record::{Entry, Event, Journal, RunFolder, Settings, WriteError};

use crate::error::Halt;

/// Hears each entry of the main journal as it is written.
pub trait Observer {
    fn observe(&mut self, entry: Entry) -> Result<(), WriteError>;
}

#[derive(Clone)]
pub struct Models {
    pub solver: Arc<dyn Backend>,
    /// Serves debate, proposals and meta-evolution.
    pub improver: Arc<dyn Backend>,
    pub patience: Patience,
}

pub struct Desk<'a> {
    pub(crate) models: Models,
    pub(crate) ledger: Ledger,
    journal: Journal,
    sealed_journal: Journal,
    observer: &'a mut dyn Observer,
    replies: HashMap<Digest, Reply>,
    seed: u64,
    concurrency: usize,
}

impl<'a> Desk<'a> {
    pub fn open(
        folder: &RunFolder,
        models: Models,
        settings: &Settings,
        observer: &'a mut dyn Observer,
    ) -> Result<Self, WriteError> {
        Ok(Self {
            models,
            ledger: Ledger::new(Budget {
                calls: settings.max_calls,
                tokens: settings.max_tokens,
                time: settings.max_seconds.map(Duration::from_secs_f64),
            }),
            journal: folder.journal()?,
            sealed_journal: folder.sealed_journal()?,
            observer,
            replies: HashMap::new(),
            seed: settings.seed,
            concurrency: settings.concurrency,
        })
    }

    pub(crate) fn record(&mut self, event: Event) -> Result<(), WriteError> {
        let is_milestone = matches!(
            event,
            Event::GenerationEnded { .. } | Event::Finished { .. } | Event::Aborted { .. }
        );
        let entry = self.journal.append(event)?;
        if is_milestone {
            self.sealed_journal.sync()?;
            self.journal.sync()?;
        }
        self.observer.observe(entry)
    }

    /// For an event that holds text of an instance.
    pub(crate) fn record_in(&mut self, split: SplitName, event: Event) -> Result<(), WriteError> {
        match split {
            SplitName::Sealed => self.sealed_journal.append(event).map(drop),
            _ => self.record(event),
        }
    }

    pub(crate) fn note(&mut self, note: impl Into<String>) -> Result<(), WriteError> {
        self.record(Event::Noted { note: note.into() })
    }

    pub(crate) fn sealed_head(&self) -> Digest {
        self.sealed_journal.head()
    }

    /// Debate, proposals and meta-evolution: the improver's model, on training material.
    pub(crate) async fn consult(&mut self, calls: &[Call]) -> Result<Vec<Reply>, Halt> {
        debug_assert!(calls.iter().all(|call| call.role != Role::Solver));
        self.ask(self.models.improver.clone(), calls, SplitName::Training).await
    }

    /// Calls are admitted in order and their replies returned in order, however they arrive.
    /// One that was made before is answered from memory, and costs nothing.
    pub(crate) async fn ask(
        &mut self,
        model: Arc<dyn Backend>,
        calls: &[Call],
        split: SplitName,
    ) -> Result<Vec<Reply>, Halt> {
        let keys: Vec<Digest> = calls.iter().map(|call| call.key(model.identity())).collect();
        let mut seen = HashSet::new();
        let is_new =
            |(key, _): &(Digest, &Call)| !self.replies.contains_key(key) && seen.insert(*key);
        let new: Vec<(Digest, &Call)> = keys.iter().copied().zip(calls).filter(is_new).collect();
        let mut waiting = new.into_iter().peekable();
        let mut in_flight = FuturesUnordered::new();
        let mut refused = None;
        loop {
            while let Some(&(key, call)) = waiting.peek()
                && refused.is_none()
                && in_flight.len() < self.concurrency
            {
                match self.ledger.admit(&call.request) {
                    Admission::Wait => break,
                    Admission::Refused(resource) => refused = Some(resource),
                    Admission::Granted => {
                        // Some servers take a seed as a signed 32-bit number.
                        let seed = (Digest::of(&(self.seed, key)).as_u64() >> 33) as u32;
                        let asked =
                            rase_model::ask(model.as_ref(), call, seed, self.models.patience);
                        let started = Instant::now();
                        in_flight.push(async move { (key, call, asked.await, started.elapsed()) });
                        waiting.next();
                    }
                }
            }
            let time_left = self.ledger.time_to_deadline().unwrap_or(Duration::MAX);
            match tokio::time::timeout(time_left, in_flight.next()).await {
                Ok(Some((key, call, answer, took))) => {
                    self.book(key, call, answer?, took, split)?
                }
                Ok(None) => break,
                Err(_) => return Err(Halt::Spent(Resource::Time)),
            }
        }
        match refused {
            Some(resource) => Err(Halt::Spent(resource)),
            None => Ok(keys.iter().map(|key| self.replies[key].clone()).collect()),
        }
    }

    fn book(
        &mut self,
        key: Digest,
        call: &Call,
        Answer { reply, retries }: Answer,
        took: Duration,
        split: SplitName,
    ) -> Result<(), WriteError> {
        let (role, cost, millis) = (call.role, reply.cost(), took.as_millis() as u64);
        self.ledger.settle(role, &call.request, cost);
        self.replies.insert(key, reply.clone());
        self.record_in(split, Event::Call { key, call: call.clone(), reply, millis, retries })?;
        if split == SplitName::Sealed {
            self.record(Event::SealedCall { role, cost, millis, retries })?;
        }
        Ok(())
    }
}
