//! Reports from the Present extension of X11.
//!
//! If the driver presents through that extension, the server tells every client that asks when each picture was shown.
//! For other drivers, the window's next refresh is taken to have shown the picture.

use std::io::IoSlice;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};
use x11rb::connection::{Connection, RequestConnection};
use x11rb::protocol::xproto::{GE_GENERIC_EVENT, Window};
use x11rb::rust_connection::RustConnection;

use super::{Feedback, await_input, instant_of};
use crate::Error;

// These numbers are those of the Present protocol, version 1.0.
const NOTIFY_MSC: u8 = 2;
const SELECT_INPUT: u8 = 3;
const COMPLETE_NOTIFY: u16 = 1;
const COMPLETE_NOTIFY_MASK: u32 = 2;
const KIND_PIXMAP: u8 = 0;

/// The start of the event that ends a present, or a wait for a refresh.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct CompleteNotify {
    response_type: u8,
    extension: u8,
    sequence: u16,
    length: u32,
    event_type: u16,
    kind: u8,
    mode: u8,
    event_id: u32,
    window: u32,
    serial: u32,
    time_us: u64,
}

pub(super) struct PresentEvents {
    server: RustConnection,
    extension: u8,
    window: Window,
    /// The number of the last wait for a refresh.
    serial: u32,
    /// Whether the driver is known to present through the extension.
    reports_pictures: bool,
}

impl PresentEvents {
    /// Returns `None` if the server lacks the extension.
    pub fn open(window: Window) -> Result<Option<Self>, Error> {
        let (server, _) = RustConnection::connect(None)?;
        let Some(extension) = server.extension_information("Present")? else { return Ok(None) };
        let events = Self { server, extension: extension.major_opcode, window, serial: 0, reports_pictures: false };
        events.send(SELECT_INPUT, &[events.server.generate_id()?, window, COMPLETE_NOTIFY_MASK])?;
        Ok(Some(events))
    }

    fn send(&self, request: u8, words: &[u32]) -> Result<(), Error> {
        let length_in_words = (1 + words.len() as u16).to_ne_bytes();
        let header = [self.extension, request, length_in_words[0], length_in_words[1]];
        let parts = [IoSlice::new(&header), IoSlice::new(bytemuck::cast_slice(words))];
        self.server.send_request_without_reply(&parts, Vec::new())?.ignore_error();
        Ok(self.server.flush()?)
    }

    fn notify_at_next_refresh(&mut self) -> Result<(), Error> {
        self.serial = self.serial.wrapping_add(1);
        // Once the target has passed, the server waits for the next count of refreshes that the divisor divides.
        let [target, divisor, remainder] = [0_u64, 1, 0].map(bytemuck::cast::<_, [u32; 2]>);
        let padding = 0;
        self.send(NOTIFY_MSC, &[&[self.window, self.serial, padding][..], &target, &divisor, &remainder].concat())
    }

    /// Returns the next report that has arrived, without waiting.
    fn poll(&mut self) -> Result<Option<CompleteNotify>, Error> {
        while let Some(bytes) = self.server.poll_for_raw_event()? {
            let Some(start) = bytes.get(..size_of::<CompleteNotify>()) else { continue };
            let event: CompleteNotify = bytemuck::pod_read_unaligned(start);
            let is_ours = event.response_type == GE_GENERIC_EVENT && event.extension == self.extension;
            if is_ours && event.event_type == COMPLETE_NOTIFY {
                self.reports_pictures |= event.kind == KIND_PIXMAP;
                return Ok(Some(event));
            }
        }
        Ok(None)
    }
}

impl Feedback for PresentEvents {
    /// Reports on earlier pictures are thrown away.
    fn request(&mut self) -> Result<(), Error> {
        while self.poll()?.is_some() {}
        Ok(())
    }

    fn wait(&mut self, deadline: Instant) -> Result<Option<Instant>, Error> {
        if !self.reports_pictures {
            self.notify_at_next_refresh()?;
        }
        loop {
            while let Some(event) = self.poll()? {
                if event.kind == KIND_PIXMAP || (!self.reports_pictures && event.serial == self.serial) {
                    return Ok(Some(instant_of(libc::CLOCK_MONOTONIC, Duration::from_micros(event.time_us))));
                }
            }
            if !await_input(self.server.stream().as_fd(), deadline) {
                self.reports_pictures = false;
                return Ok(None);
            }
        }
    }
}
