//! A receiver's choice of who may send how much.
//!
//! Transfers are granted one after another, and the next begins shortly before the last ends (Roth et al. 2006,
//! section 6). All senders together get one [`Window`], so that many of them never overload the receiver's link.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::time::{Duration, Instant};

use super::window::{Mark, Window};

/// A grant is at least this part of a window, unless it ends its transfer.
const LEAST_GRANT: f64 = 0.25;

/// Leave for a sender to send one of its transfers, as far as an offset.
#[derive(Debug, PartialEq)]
pub(crate) struct Grant<S> {
    pub sender: S,
    pub serial: u64,
    pub up_to: u64,
}

struct Transfer<S> {
    sender: S,
    serial: u64,
    len: u64,
    granted: u64,
    received: u64,
    /// The end of each grant whose bytes have not all come.
    open_grants: VecDeque<(u64, Mark)>,
    /// When the first grant was made, or when the transfer before ended.
    since: Option<Instant>,
}

/// Schedules the transfers from senders of type `S`, apart from any socket.
pub(crate) struct GrantScheduler<S> {
    /// The unfinished transfers, in the order of their announcement.
    transfers: Vec<Transfer<S>>,
    windows: HashMap<S, Window>,
}

impl<S: Copy + Eq + Hash> GrantScheduler<S> {
    pub fn new() -> Self {
        Self { transfers: Vec::new(), windows: HashMap::new() }
    }

    /// Queues a transfer that its sender knows by `serial`.
    pub fn add(&mut self, sender: S, serial: u64, len: u64) {
        let open_grants = VecDeque::new();
        self.transfers.push(Transfer { sender, serial, len, granted: 0, received: 0, open_grants, since: None });
    }

    pub fn remove(&mut self, sender: S, serial: u64) {
        self.transfers.retain(|transfer| transfer.sender != sender || transfer.serial != serial);
    }

    /// Drops all that is known of a sender that has gone.
    pub fn forget(&mut self, sender: S) {
        self.transfers.retain(|transfer| transfer.sender != sender);
        self.windows.remove(&sender);
    }

    /// Takes in that more bytes have come. If they end their transfer, this returns how long it had the link.
    pub fn on_bytes(&mut self, sender: S, serial: u64, bytes: u64, now: Instant) -> Option<Duration> {
        let index = self.transfers.iter().position(|it| it.sender == sender && it.serial == serial)?;
        let transfer = &mut self.transfers[index];
        let window = self.windows.entry(sender).or_default();
        transfer.received += bytes;
        window.on_delivery(bytes);
        while let Some((_, mark)) = transfer.open_grants.pop_front_if(|(end, _)| *end <= transfer.received) {
            window.on_grant_fulfilled(mark, now);
        }
        if transfer.received < transfer.len {
            return None;
        }

        let finished = self.transfers.remove(index);
        for next in self.transfers.iter_mut().filter(|next| next.granted > 0 && next.received == 0) {
            next.since = Some(now);
        }
        Some(now - finished.since.unwrap_or(now))
    }

    /// Returns the grants for which there is room now.
    pub fn grant(&mut self, now: Instant) -> Vec<Grant<S>> {
        let mut grants = Vec::new();
        // Senders' links differ in speed, so the room is counted in parts of each sender's own window.
        let mut room = 1.0;
        for transfer in &mut self.transfers {
            let window = self.windows.entry(transfer.sender).or_default();
            let window_bytes = window.bytes() as f64;
            room -= transfer.granted.saturating_sub(transfer.received) as f64 / window_bytes;

            let wanted = transfer.len - transfer.granted;
            let bytes = wanted.min((room * window_bytes) as u64);
            if bytes > 0 && (bytes == wanted || room >= LEAST_GRANT) {
                room -= bytes as f64 / window_bytes;
                transfer.granted += bytes;
                transfer.open_grants.push_back((transfer.granted, window.mark(now)));
                transfer.since.get_or_insert(now);
                grants.push(Grant { sender: transfer.sender, serial: transfer.serial, up_to: transfer.granted });
            }
            if transfer.granted < transfer.len {
                break;
            }
        }
        grants
    }
}

#[cfg(test)]
mod tests {
    use super::super::window::MIN_WINDOW_BYTES;
    use super::*;

    const PACKET_BYTES: u64 = 16 << 10;
    const PIECE_BYTES: u64 = 512 * PACKET_BYTES;

    /// What a simulated link showed.
    struct Outcome {
        /// The part of the time in which the link was busy.
        filled: f64,
        longest_queue: Duration,
        finished: Vec<u8>,
    }

    /// Lets eight senders send a piece each through one link, whose queue has no limit.
    fn simulate(scheduler: &mut GrantScheduler<u8>, gbit_per_s: f64, round_trip: Duration) -> Outcome {
        let on_wire = |bytes: u64| Duration::from_secs_f64(bytes as f64 * 8e-9 / gbit_per_s);
        let begun = Instant::now();
        let mut now = begun;
        let mut link_free_at = begun;
        let mut sent = [0; 8];
        let mut packets = VecDeque::new();
        let mut outcome = Outcome { filled: 0.0, longest_queue: Duration::ZERO, finished: Vec::new() };
        (0..8).for_each(|sender| scheduler.add(sender, 0, PIECE_BYTES));
        loop {
            for Grant { sender, up_to, .. } in scheduler.grant(now) {
                let sent = &mut sent[usize::from(sender)];
                while *sent < up_to {
                    let bytes = PACKET_BYTES.min(up_to - *sent);
                    *sent += bytes;
                    link_free_at = link_free_at.max(now + round_trip) + on_wire(bytes);
                    packets.push_back((link_free_at, sender, bytes));
                }
                outcome.longest_queue = outcome.longest_queue.max(link_free_at - now - round_trip);
            }
            let Some((arrival, sender, bytes)) = packets.pop_front() else { break };
            now = arrival;
            if scheduler.on_bytes(sender, 0, bytes, now).is_some() {
                outcome.finished.push(sender);
            }
        }
        outcome.filled = on_wire(8 * PIECE_BYTES).div_duration_f64(now - begun);
        outcome
    }

    #[test]
    fn many_senders_fill_a_link_of_any_speed_in_turn_and_keep_its_queue_short() {
        for gbit_per_s in [1.0, 10.0, 25.0] {
            let mut scheduler = GrantScheduler::new();
            let round_trip = Duration::from_micros(200);
            simulate(&mut scheduler, gbit_per_s, round_trip);
            let Outcome { filled, longest_queue, finished } = simulate(&mut scheduler, gbit_per_s, round_trip);
            assert!(filled > 0.95, "{gbit_per_s}: {filled}");
            assert!(longest_queue < Duration::from_micros(1600), "{gbit_per_s}: {longest_queue:?}");
            assert_eq!(finished, [0, 1, 2, 3, 4, 5, 6, 7]);
        }
    }

    #[test]
    fn the_window_narrows_when_the_link_has_become_slower() {
        let mut scheduler = GrantScheduler::new();
        let mut longest_queue = |gbit| simulate(&mut scheduler, gbit, Duration::from_micros(100)).longest_queue;
        let queues = [10.0, 1.0, 1.0].map(&mut longest_queue);
        assert!(queues[1] > Duration::from_millis(4) && queues[2] < Duration::from_micros(1600), "{queues:?}");
    }

    #[test]
    fn a_sender_that_is_forgotten_and_a_transfer_that_is_removed_free_the_queue_behind_them() {
        let now = Instant::now();
        let mut scheduler = GrantScheduler::new();
        let first_grant = |sender| [Grant { sender, serial: 7, up_to: MIN_WINDOW_BYTES }];
        (1..=3).for_each(|sender| scheduler.add(sender, 7, PIECE_BYTES));
        assert_eq!(scheduler.grant(now), first_grant(1));
        assert_eq!(scheduler.grant(now), []);
        scheduler.forget(1);
        assert_eq!(scheduler.grant(now), first_grant(2));
        scheduler.remove(2, 7);
        assert_eq!(scheduler.grant(now), first_grant(3));
    }
}
