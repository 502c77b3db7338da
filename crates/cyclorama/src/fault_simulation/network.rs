//! Simulated time, and the channels between processes. A channel keeps its own messages in order, as a link does, and
//! delays them as it likes, so that messages on different channels overtake each other.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use fastrand::Rng;

use crate::clock::Time;

/// A channel is named by a `C`, and carries messages of type `M`.
pub(super) struct Network<C, M> {
    pub now: Time,
    rng: Rng,
    has_jitter: bool,
    /// For each channel that has messages, when the first is due.
    due: BTreeMap<(Time, u64), C>,
    scheduled: u64,
    queues: BTreeMap<C, VecDeque<(Time, M)>>,
}

impl<C: Copy + Ord, M> Network<C, M> {
    pub fn new(seed: u64, has_jitter: bool) -> Self {
        Self {
            now: Time::ZERO,
            rng: Rng::with_seed(!seed),
            has_jitter,
            due: BTreeMap::new(),
            scheduled: 0,
            queues: BTreeMap::new(),
        }
    }

    /// A time that is usually about `usual`, and now and then far longer.
    pub fn vary(&mut self, usual: Duration) -> Duration {
        if !self.has_jitter {
            return usual;
        }
        let hiccup = if self.rng.u16(..300) == 0 { Duration::from_millis(self.rng.u64(..60)) } else { Duration::ZERO };
        usual.mul_f64(0.3 + 1.4 * self.rng.f64()) + hiccup
    }

    pub fn toss_coin(&mut self) -> bool {
        self.rng.bool()
    }

    /// A number that no other call gives.
    pub fn unique(&mut self) -> u64 {
        self.scheduled += 1;
        self.scheduled
    }

    /// The message arrives after `delay`, or after those before it on its channel.
    pub fn send(&mut self, channel: C, delay: Duration, message: M) {
        let queue = self.queues.entry(channel).or_default();
        queue.push_back((self.now + delay, message));
        if queue.len() == 1 {
            self.schedule(channel, self.now + delay);
        }
    }

    /// Advances to the next message, or to `limit` if none comes before. `blocked_until` says when a channel can next
    /// deliver.
    pub fn receive(&mut self, limit: Time, blocked_until: impl Fn(C) -> Time) -> Option<(C, M)> {
        while let Some(first) = self.due.first_entry().filter(|first| first.key().0 <= limit) {
            self.now = self.now.max(first.key().0);
            let channel = first.remove();
            if blocked_until(channel) > self.now {
                self.schedule(channel, blocked_until(channel));
                continue;
            }
            let queue = self.queues.get_mut(&channel)?;
            let (_, message) = queue.pop_front()?;
            match queue.front() {
                Some(&(at, _)) => self.schedule(channel, at),
                None => drop(self.queues.remove(&channel)),
            }
            return Some((channel, message));
        }
        self.now = self.now.max(limit);
        None
    }

    fn schedule(&mut self, channel: C, at: Time) {
        let key = (at, self.unique());
        self.due.insert(key, channel);
    }
}
