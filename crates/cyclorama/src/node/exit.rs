//! How a node process ends.

use std::time::Duration;

use cyclorama_cluster::Uplink;

use crate::error::Error;
use crate::protocol::FromNode;

/// The coordinator kills a node that has told it to. Ending first could lose that message.
const KILL_TIMEOUT: Duration = Duration::from_secs(2);

/// Ending the process closes its windows, so that no display shows a stale picture.
pub(super) fn exit(uplink: &Uplink, result: Result<(), Error>) -> ! {
    match result {
        Ok(()) => end_process(0),
        Err(error) => tell_and_exit(uplink, &FromNode::Failed(cyclorama_files::without_error_numbers(error))),
    }
}

pub(super) fn tell_and_exit(uplink: &Uplink, last_message: &FromNode) -> ! {
    uplink.send(last_message).ok();
    std::thread::sleep(KILL_TIMEOUT);
    end_process(1)
}

fn end_process(status: i32) -> ! {
    crate::stderr::flush();
    // Without exit handlers, which would pull the driver from under its own threads.
    signal_hook::low_level::exit(status)
}
