//! Steering a show that was started elsewhere on the cluster.

use cyclorama::Error;
use cyclorama::remote::{Attached, FromShow};
use cyclorama_cluster::service::RunningShow;

use super::hub::Hub;
use super::link::{PendingCalls, ShowLink};
use super::monitor::Monitor;
use super::state::SharedState;

#[derive(Debug, thiserror::Error)]
#[error("that show takes no remote control; it is still starting, or is of an earlier release")]
struct NotSteerable;

/// Dials the show that has this id on the hub, and makes it the one that the page steers.
pub fn attach(hub: &Hub, id: u64, state: &SharedState) -> Result<(), Error> {
    let component = hub.show(id)?;
    let show = RunningShow::of(&component).ok_or(NotSteerable)?;
    let number = state.lock().next_number();
    let calls = PendingCalls::default();

    let answered = calls.clone();
    let recorder = state.clone();
    let connection = Attached::dial(&show, Some(hub.cluster()), move |message| match message {
        Some(FromShow::Status(status)) => recorder.lock().on_status(number, status),
        Some(FromShow::Thumbnail { display, jpeg }) => recorder.lock().on_thumbnail(number, display, &jpeg),
        Some(FromShow::Log(record)) => recorder.lock().on_log(number, record),
        Some(FromShow::Answer { id, outcome }) => answered.answer(id, outcome),
        Some(FromShow::Ended(_)) | None => recorder.lock().on_disconnected(number),
    })?;
    // The connection closes when the link's thread ends, which is when the state drops the link.
    let link = ShowLink::new(calls, move |call| connection.send(call).is_ok());
    state.lock().attach(component.host, Monitor::new(number, component.pid, link));
    Ok(())
}
