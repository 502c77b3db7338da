//! Which of the show's files the other hosts have. No frame waits for a file: the application uses one only when it has
//! been delivered, and a node joins only when its host has them all. Films do not count, since they play while they arrive.

use std::collections::BTreeMap;
use std::time::Duration;

use cyclorama_plan::NodeId;

use super::events::{Action, Context};
use super::faults::Fault;
use super::membership::{JoinState, Membership};

#[derive(Default)]
struct Host {
    /// The newest edition of the files that it has.
    edition: Option<u64>,
    /// While files travel: how many bytes it has, and how many it needs.
    transfer: Option<[u64; 2]>,
    /// When it last got anything.
    progressed_at: Duration,
}

#[derive(Default)]
pub(super) struct HostFiles {
    /// The edition of the files that the show has now.
    edition: u64,
    changed_at: Duration,
    by_name: BTreeMap<String, Host>,
}

impl HostFiles {
    /// Call it when all nodes are started anew, since the hosts then report anew.
    pub fn forget_all(&mut self) {
        self.by_name.clear();
    }

    pub fn on_files_changed(&mut self, edition: u64, context: &Context<'_>) {
        self.edition = edition;
        self.changed_at = context.uptime;
    }

    pub fn on_fetching(&mut self, name: &str, done: u64, total: u64, context: &mut Context<'_>) {
        let host = self.by_name.entry(name.to_owned()).or_default();
        host.progressed_at = context.uptime;
        if host.transfer.replace([done, total]).is_none() {
            let left_mb = total.saturating_sub(done) as f64 / 1e6;
            context.act(Action::Inform(None, format!("sending host \"{name}\" {left_mb:.1} MB")));
        }
        self.report_progress(context);
    }

    pub fn on_has_files(&mut self, name: &str, edition: u64, context: &mut Context<'_>) {
        let host = self.by_name.entry(name.to_owned()).or_default();
        host.edition = Some(edition);
        host.progressed_at = context.uptime;
        self.end_transfer(name, context);
    }

    pub fn end_transfer(&mut self, name: &str, context: &mut Context<'_>) {
        if self.by_name.get_mut(name).and_then(|host| host.transfer.take()).is_some() {
            self.report_progress(context);
        }
    }

    pub fn has_transfer(&self) -> bool {
        self.by_name.values().any(|host| host.transfer.is_some())
    }

    /// Whether a node's host is being sent a file, and has lately got some of it.
    pub fn is_receiving(&self, node: NodeId, context: &Context<'_>) -> bool {
        let is_moving =
            |host: &Host| host.transfer.is_some() && context.since(host.progressed_at) < context.show.deadline;
        self.host_of(node, context).is_some_and(is_moving)
    }

    pub fn has_all_files(&self, node: NodeId, context: &Context<'_>) -> bool {
        self.edition_for(node, context).is_some_and(|edition| edition >= self.edition)
    }

    /// How long ago a node's host last got a part of a file, if it is another than the coordinator's.
    pub fn since_last_file(&self, node: NodeId, context: &Context<'_>) -> Option<Duration> {
        self.host_of(node, context).map(|host| context.since(host.progressed_at))
    }

    /// The newest edition that every node with a copy of the world can open, or `None` if there are no other hosts.
    pub fn delivered_edition(&self, membership: &Membership, context: &Context<'_>) -> Option<u64> {
        let with_world = membership.members().filter(|(_, member)| member.state >= JoinState::AwaitingSnapshot);
        let editions = with_world.map(|(node, _)| self.edition_for(node, context).unwrap_or(0));
        (!context.is_on_one_machine()).then(|| editions.fold(self.edition, u64::min))
    }

    /// Drops the nodes of a host that keeps the application from using a new file.
    pub fn check_deadlines(&self, membership: &mut Membership, context: &mut Context<'_>) {
        for node in membership.nodes() {
            let Some(host) = self.host_of(node, context) else { continue };
            let is_stalled = context.since(host.progressed_at.max(self.changed_at)) > context.show.deadline;
            if is_stalled
                && membership.state(node) >= Some(JoinState::AwaitingSnapshot)
                && !self.has_all_files(node, context)
            {
                membership.lose(node, Fault::FileStalled(context.show.deadline), context);
            }
        }
    }

    fn host_of(&self, node: NodeId, context: &Context<'_>) -> Option<&Host> {
        self.by_name.get(context.show.site.nodes[node].host.as_ref()?)
    }

    fn edition_for(&self, node: NodeId, context: &Context<'_>) -> Option<u64> {
        match context.show.site.nodes[node].host {
            Some(_) => self.host_of(node, context)?.edition,
            None => Some(self.edition),
        }
    }

    fn report_progress(&self, context: &mut Context<'_>) {
        let transfers = self.by_name.values().filter_map(|host| host.transfer);
        let sum = transfers.reduce(|[done, total], host| [done + host[0], total + host[1]]);
        context.act(Action::FileProgress(sum.map(|[done, total]| done as f32 / total as f32)));
    }
}
