//! The processes of a show. A supervisor on each host starts its nodes, and restarts them. The coordinator dials each
//! new node, and has the others dial it for pieces.
//!
//! Only newcomers listen, so whatever goes wrong with a listener never troubles a node that is at work. Each time that
//! a node joins, it has a new random id and links of its own, so nothing of an earlier incarnation is taken for it.
//!
//! Nothing here decides who is a member of the show. The coordinator does, and this module carries that out.

mod daemon_client;
mod filler;
mod group;
mod member;
mod mesh;
mod messages;
mod outbox;
mod supervisors;

pub use self::filler::HostFiller;
pub use self::group::{GroupEvent, NodeGroup};
pub use self::member::{Member, MemberEvent, SupervisorLink, Uplink};
pub use self::messages::{HostEvent, Program, ShowFile};
