//! Where every model call is metered, made and journalled.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use futures::{StreamExt, stream::FuturesUnordered};
use rase_core::{
    Budget, Call, Cost, Digest, Judgement, ModelRole, Reply, Resource, price::Prices,
    split::SplitName,
};
use rase_model::{Admission, Allowance, Answer, Ledger};
use rase_record::{Chain, Event};

use super::{cache::ReplyCache, models::Models, observed::ObservedModels, recorder::Recorder};
use crate::error::{RunError, StageError};

/// A sealed call that took at least this long is costly enough to be synced to disk at once.
const COSTLY_CALL_MILLIS: u64 = 10;

pub struct ModelClient<'a> {
    pub(crate) models: Models,
    pub(crate) ledger: Ledger,
    pub(crate) recorder: Recorder<'a>,
    pub(crate) observed: ObservedModels,
    cache: ReplyCache,
    seed: u64,
    /// Solver calls that will go out with the improver's next ones.
    queued: Vec<Call>,
    /// What the improver's model has cost in this loop.
    pub(crate) improver_cost: Cost,
}

#[derive(Clone, Copy)]
struct KeyedCall<'c> {
    key: Digest,
    call: &'c Call,
}

/// The calls of one [`ModelClient::ask`] that the cache could not answer.
struct Batch<'c> {
    calls: Vec<KeyedCall<'c>>,
    chain: Chain,
    replies: HashMap<Digest, Reply>,
}

fn chain_of(split: SplitName) -> Chain {
    if split == SplitName::Sealed { Chain::Sealed } else { Chain::Main }
}

impl<'a> ModelClient<'a> {
    pub fn new(
        recorder: Recorder<'a>,
        models: Models,
        budget: Budget,
        prices: Prices,
        seed: u64,
    ) -> Self {
        let (ledger, cache) = (Ledger::new(budget, prices), ReplyCache::default());
        Self {
            models,
            ledger,
            recorder,
            observed: ObservedModels::default(),
            cache,
            seed,
            queued: Vec::new(),
            improver_cost: Cost::default(),
        }
    }

    /// Sends these solver calls on training instances with the improver's next calls, which are too
    /// few to keep a server busy. Their replies then wait in the cache. It replaces any earlier queue.
    pub(crate) fn queue(&mut self, calls: Vec<Call>) {
        self.queued = calls;
    }

    /// Caches a reply that an older loop received, so that an equal call costs nothing.
    pub(crate) fn remember(&mut self, key: Digest, reply: &Reply) {
        self.cache.put(key, reply);
    }

    pub(crate) fn record(&mut self, event: Event) -> Result<(), RunError> {
        self.record_in(SplitName::Training, event)
    }

    /// Records an event that holds an instance's text, in the journal chain for its `split`.
    pub(crate) fn record_in(&mut self, split: SplitName, event: Event) -> Result<(), RunError> {
        self.recorder.record(chain_of(split), event)?;
        self.apply_new_budget();
        Ok(())
    }

    pub(crate) fn note(&mut self, note: impl Into<String>) -> Result<(), RunError> {
        self.record(Event::Noted { note: note.into() })
    }

    pub(crate) fn now(&self) -> Duration {
        self.recorder.now()
    }

    /// The judgement of the next trial, if the journal already has it.
    pub(crate) fn recorded_judgement(&self, split: SplitName) -> Option<Judgement> {
        match self.recorder.ahead(chain_of(split))? {
            Event::Trial { trial, .. } => Some(trial.judgement.clone()),
            _ => None,
        }
    }

    /// The indices of the guests that timed out in this round, according to the journal. While it
    /// is replayed, only those time out. Returns `None` after its end.
    pub(crate) fn recorded_timeouts(&self, split: SplitName, round: u32) -> Option<Vec<usize>> {
        Some(match self.recorder.ahead(chain_of(split))? {
            Event::TimedOut { round: recorded, places } if *recorded == round => places.clone(),
            _ => Vec::new(),
        })
    }

    /// Returns how many of the first pieces of work, with these `costs`, the budget has room for
    /// together. If that is none, the stage ends.
    pub(crate) fn admit_whole(
        &mut self,
        role: ModelRole,
        costs: impl Iterator<Item = Cost>,
    ) -> Result<usize, StageError> {
        let (mut total, mut count) = (Cost::default(), 0);
        for cost in costs {
            total += cost;
            match self.ledger.lack_for(role, total) {
                None => count += 1,
                Some(_) if count > 0 => break,
                Some(resource) => {
                    self.record(Event::Halted { resource })?;
                    return Err(StageError::Spent(resource));
                }
            }
        }
        Ok(count)
    }

    /// Asks the improver's model, on training material, for debate, proposals or meta-evolution.
    pub(crate) async fn ask_improver(&mut self, calls: &[Call]) -> Result<Vec<Reply>, StageError> {
        debug_assert!(calls.iter().all(|call| call.model_role() == ModelRole::Improver));
        let answered = self.ask(calls, SplitName::Training).await?;
        Ok(answered.into_iter().map(|(_, reply)| reply).collect())
    }

    /// Returns each call's key and reply. Calls are admitted and returned in order, however the
    /// replies arrive. A call that is in the cache costs nothing.
    pub(crate) async fn ask(
        &mut self,
        calls: &[Call],
        split: SplitName,
    ) -> Result<Vec<(Digest, Reply)>, StageError> {
        let is_improver =
            calls.first().is_some_and(|call| call.model_role() == ModelRole::Improver);
        let queued = if is_improver { std::mem::take(&mut self.queued) } else { Vec::new() };
        let keyed =
            |call| KeyedCall { call, key: call.key(self.models.of(call.model_role()).identity()) };
        let (asked, mut calls) =
            (calls.len(), Vec::from_iter(calls.iter().chain(&queued).map(keyed)));
        let keys = Vec::from_iter(calls[..asked].iter().map(|call| call.key));
        let mut seen = HashSet::new();
        calls.retain(|call| self.cache.get(&call.key).is_none() && seen.insert(call.key));
        let mut batch = Batch { calls, chain: chain_of(split), replies: HashMap::new() };
        // Replaying a long journal never waits, so yield here to let Ctrl-C be handled.
        tokio::task::coop::consume_budget().await;
        self.replay_recorded(&mut batch)?;
        let halted = match self.recorder.ahead(Chain::Main) {
            _ if batch.replies.len() == batch.calls.len() => None,
            Some(Event::Halted { resource }) => Some(*resource),
            _ => self.send(&mut batch).await?,
        };

        let reply = |key: &Digest| batch.replies.get(key).or_else(|| self.cache.get(key));
        let answered = keys.iter().filter_map(|key| Some((*key, reply(key)?.clone()))).collect();
        if matches!(split, SplitName::Training | SplitName::Transfer) {
            for KeyedCall { key, .. } in &batch.calls {
                batch.replies.get(key).inspect(|reply| self.cache.put(*key, reply));
            }
        }
        let Some(resource) = halted else { return Ok(answered) };
        self.record(Event::Halted { resource })?;
        Err(StageError::Spent(resource))
    }

    /// Takes the replies that the journal has, in whatever order they arrived.
    fn replay_recorded(&mut self, batch: &mut Batch) -> Result<(), RunError> {
        if self.recorder.ahead(batch.chain).is_none() {
            return Ok(());
        }
        let mut wanted: HashMap<_, _> = batch.calls.iter().map(|call| (call.key, *call)).collect();
        while let Some(Event::Call { key, .. }) = self.recorder.ahead(batch.chain)
            && let Some(keyed) = wanted.remove(key)
            && let Some(Event::Call { reply, millis, retries, served_by, .. }) =
                self.recorder.pass(batch.chain)?
        {
            self.apply_new_budget();
            self.observed
                .check_served_name(self.models.owner(keyed.call.model_role()), served_by)?;
            self.accept_reply(batch, keyed, reply, retries, millis)?;
        }
        Ok(())
    }

    /// Makes the calls that have no reply yet. Returns the budget that refused one, if any did.
    async fn send(&mut self, batch: &mut Batch<'_>) -> Result<Option<Resource>, RunError> {
        self.recorder.check_caught_up(Chain::Main)?;
        self.recorder.check_caught_up(batch.chain)?;
        let mut waiting = batch.calls.clone();
        waiting.retain(|call| !batch.replies.contains_key(&call.key));
        let mut waiting = waiting.into_iter().peekable();
        let mut in_flight = FuturesUnordered::new();
        let (mut refused, mut failed) = (None, None);
        let owners = ModelRole::ALL.map(|role| self.models.owner(role));
        let servers = ModelRole::ALL.map(|role| self.models.server_owner(role) as usize);
        let mut free_slots = ModelRole::ALL.map(|role| self.models.slots(role));
        loop {
            let deadline = self.ledger.budget.time().unwrap_or(Duration::MAX);
            let time_left = deadline.saturating_sub(self.recorder.clock());
            // An outage must stop the run while there is still time to resume it.
            let patience = time_left / 2;
            while let Some(&keyed @ KeyedCall { key, call }) = waiting.peek()
                && let role = call.model_role()
                && refused.is_none()
                && failed.is_none()
                && free_slots[servers[role as usize]] > 0
            {
                let sent = self.observed.with_room(owners[role as usize], call);
                match self.ledger.admit(&sent, self.recorder.clock()) {
                    Admission::Wait => break,
                    Admission::Refused(resource) => refused = Some(resource),
                    Admission::Granted(reservation) => {
                        // Some servers take a seed as a signed 32-bit number.
                        let seed = (Digest::of(&(self.seed, key)).as_u64() >> 33) as u32;
                        let (retry_policy, started) = (self.models.retry_policy, Instant::now());
                        let model = self.models.of(role).clone();
                        let allowance = Allowance { patience, may_check: reservation.covers_check };
                        free_slots[servers[role as usize]] -= 1;
                        in_flight.push(async move {
                            let answer = rase_model::ask_within(
                                &*model,
                                &sent,
                                seed,
                                retry_policy,
                                allowance,
                            )
                            .await;
                            (keyed, sent, reservation, answer, started.elapsed())
                        });
                        waiting.next();
                    }
                }
            }
            let Ok(finished) = tokio::time::timeout(time_left, in_flight.next()).await else {
                self.ledger.release_all();
                refused = Some(Resource::Time);
                break;
            };
            let Some((keyed, sent, reservation, answer, elapsed)) = finished else { break };
            let role = sent.model_role() as usize;
            free_slots[servers[role]] += 1;
            self.ledger.release(reservation);
            let checked = answer.and_then(|mut answer| {
                let cap = sent.request.max_reply_tokens;
                if cap != keyed.call.request.max_reply_tokens {
                    answer.adaptations.push(format!("the reply's cap is {cap}"));
                }
                let served_by = self.observed.check_served_name(owners[role], answer.served_by)?;
                Ok(Answer { served_by, ..answer })
            });
            match checked {
                Ok(answer) => {
                    self.record_reply(batch, keyed, answer, elapsed.as_millis() as u64)?
                }
                // Let the calls in flight finish, so that they need not be paid for again.
                Err(error) => failed = failed.or(Some(error.for_role(owners[role]))),
            }
        }
        failed.map_or(Ok(refused), |error| Err(error.into()))
    }

    fn record_reply(
        &mut self,
        batch: &mut Batch,
        keyed @ KeyedCall { key, call }: KeyedCall,
        Answer { reply, served_by, adaptations, retries }: Answer,
        millis: u64,
    ) -> Result<(), RunError> {
        let event = Event::Call {
            key,
            call: call.clone(),
            reply: reply.clone(),
            millis,
            retries,
            served_by,
            adaptations,
        };
        self.recorder.record(batch.chain, event)?;
        // After a power cut, the main chain must not mention a call that the sealed one lost.
        if batch.chain == Chain::Sealed && millis >= COSTLY_CALL_MILLIS {
            self.recorder.sync(Chain::Sealed)?;
        }
        self.accept_reply(batch, keyed, reply, retries, millis)
    }

    fn accept_reply(
        &mut self,
        batch: &mut Batch,
        KeyedCall { key, call }: KeyedCall,
        reply: Reply,
        retries: u32,
        millis: u64,
    ) -> Result<(), RunError> {
        let (role, cost) = (call.role, reply.cost());
        self.ledger.book(call.model_role(), cost);
        if role.model_role() == ModelRole::Improver {
            self.improver_cost += cost;
        }
        batch.replies.insert(key, reply);
        match batch.chain {
            Chain::Sealed => self.record(Event::SealedCall { role, cost, millis, retries }),
            Chain::Main => Ok(()),
        }
    }

    fn apply_new_budget(&mut self) {
        if let Some(budget) = self.recorder.take_new_budget() {
            self.ledger.budget = budget;
        }
    }
}
