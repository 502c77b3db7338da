//! What can go wrong in a show, each with its likely cause and its remedy.

use std::time::Duration;

use cyclorama_cluster::Exit;
use cyclorama_files::without_error_numbers;
use cyclorama_plan::NodeId;
use cyclorama_site::Site;

use crate::protocol::Activity;

const HANG_REMEDY: &str = "if the scene is just heavy, raise --deadline";

/// Why a node is not part of the show. The words follow the node's name.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    Ended(Exit),
    #[error("failed: {0}")]
    Failed(String),
    #[error("cannot start: {0}")]
    CannotStart(String),
    #[error("did not open its GPU and load the scene within {0:?}; check its driver, or raise --deadline")]
    SlowToLoad(Duration),
    #[error("did not start within {timeout:?}: {cause}")]
    NotStarted { timeout: Duration, cause: String },
    #[error(
        "made no progress for {timeout:?} while {activity} frame {frame}; its {} has probably hung; {HANG_REMEDY}",
        activity.suspect()
    )]
    Stuck { timeout: Duration, activity: Activity, frame: u64 },
    #[error(
        "made no progress for {timeout:.1?} while {activity} frame {frame}, which is far longer than its frames take; \
         its {} has probably hung; if it just pauses now and then, raise --stall-timeout",
        activity.suspect()
    )]
    Stalled { timeout: Duration, activity: Activity, frame: u64 },
    #[error(
        "made no progress for {timeout:?} while it owed frame {frame}; its GPU or driver has probably hung; \
         {HANG_REMEDY}"
    )]
    Overdue { timeout: Duration, frame: u64 },
    #[error("has been sent none of a new file for {0:?}; check its host's disk and network")]
    FileStalled(Duration),
    #[error("lost its link to node \"{0}\"; check the network")]
    LostPeer(String),
    #[error("was told to stop; \"cyclorama reload\" starts it again")]
    Stopped,
}

impl Fault {
    /// Whether waiting is unlikely to help.
    pub fn is_grave(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::CannotStart(_) | Self::SlowToLoad(_) | Self::Stuck { .. })
    }

    /// Whether a pause of the coordinator, or of the whole machine, has this effect on a healthy node.
    pub fn may_be_pause(&self) -> bool {
        matches!(self, Self::Ended(exit) if *exit == Exit::DETACHED || *exit == Exit::Silent)
    }
}

/// Why a show cannot start, change or go on.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{name} {}", without_error_numbers(fault))]
    Node { name: String, fault: Fault },
    #[error("{}", without_error_numbers(.0))]
    Host(String),
    #[error("no display's node came back within {0:?}")]
    NoDisplays(Duration),
    #[error("display \"{display}\" lacks its pictures from frame {frame} on, for as long as its node was away")]
    MissingPictures { display: String, frame: u64 },
    #[error(
        "the program's update of frame {frame} has not returned for {timeout:?}; look for a deadlock or an endless \
         loop in it, or raise --deadline"
    )]
    UpdateHung { frame: u64, timeout: Duration },
}

impl Failure {
    pub fn of_node(site: &Site, node: NodeId, fault: Fault) -> Self {
        Self::Node { name: node_name(site, node), fault }
    }
}

/// How messages call a node.
pub(crate) fn node_name(site: &Site, node: NodeId) -> String {
    let node = &site.nodes[node];
    match &node.host {
        Some(host) => format!("node \"{}\" on host \"{host}\"", node.name),
        None => format!("node \"{}\"", node.name),
    }
}
