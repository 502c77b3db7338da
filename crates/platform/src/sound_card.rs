//! Playing sound through ALSA, which also leads to PipeWire and PulseAudio where those run.
//!
//! The library is loaded when it is first needed, as those of the windows are. So a machine without it builds and runs
//! Cyclorama all the same.

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_uint, c_ulong, c_void};
use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use libloading::Library;

// These are from alsa/pcm.h.
const STREAM_PLAYBACK: c_int = 0;
const ACCESS_RW_INTERLEAVED: c_int = 3;
const FORMAT_FLOAT: c_int = if cfg!(target_endian = "little") { 14 } else { 15 };
const NONBLOCK: c_int = 1;
/// Without this, ALSA would take any number of channels, and drop those that the card lacks.
const NO_AUTO_CHANNELS: c_int = 0x2_0000;

type Pcm = *mut c_void;
type ErrorHandler = extern "C" fn(*const c_char, c_int, *const c_char, c_int, *const c_char, *mut c_void);

static ALSA: LazyLock<Result<Alsa, libloading::Error>> = LazyLock::new(Alsa::load);

struct Alsa {
    open: unsafe extern "C" fn(*mut Pcm, *const c_char, c_int, c_int) -> c_int,
    set_nonblocking: unsafe extern "C" fn(Pcm, c_int) -> c_int,
    set_params: unsafe extern "C" fn(Pcm, c_int, c_int, c_uint, c_uint, c_int, c_uint) -> c_int,
    write: unsafe extern "C" fn(Pcm, *const c_void, c_ulong) -> c_long,
    delay: unsafe extern "C" fn(Pcm, *mut c_long) -> c_int,
    recover: unsafe extern "C" fn(Pcm, c_int, c_int) -> c_int,
    close: unsafe extern "C" fn(Pcm) -> c_int,
    describe: unsafe extern "C" fn(c_int) -> *const c_char,
    set_thread_error_handler: unsafe extern "C" fn(ErrorHandler) -> *const c_void,
    _library: Library,
}

impl Alsa {
    fn load() -> Result<Self, libloading::Error> {
        // SAFETY: loading libasound has no preconditions. Each function has the type that its header declares, and the
        // library is kept beside the pointers.
        unsafe {
            let library = Library::new("libasound.so.2")?;
            Ok(Self {
                open: *library.get(b"snd_pcm_open")?,
                set_nonblocking: *library.get(b"snd_pcm_nonblock")?,
                set_params: *library.get(b"snd_pcm_set_params")?,
                write: *library.get(b"snd_pcm_writei")?,
                delay: *library.get(b"snd_pcm_delay")?,
                recover: *library.get(b"snd_pcm_recover")?,
                close: *library.get(b"snd_pcm_close")?,
                describe: *library.get(b"snd_strerror")?,
                set_thread_error_handler: *library.get(b"snd_lib_error_set_local")?,
                _library: library,
            })
        }
    }

    fn check(&self, code: c_int) -> io::Result<()> {
        if code >= 0 {
            return Ok(());
        }
        // SAFETY: `snd_strerror` returns a text that ends in a zero, for any number.
        Err(io::Error::other(unsafe { CStr::from_ptr((self.describe)(code)) }.to_string_lossy().into_owned()))
    }
}

/// ALSA would print a page about its configuration for each attempt to open a card that is not there.
extern "C" fn ignore_error(_: *const c_char, _: c_int, _: *const c_char, _: c_int, _: *const c_char, _: *mut c_void) {}

/// An open sound card, which stays on the thread that has opened it.
pub struct SoundCard {
    alsa: &'static Alsa,
    pcm: Pcm,
    channels: u32,
}

impl SoundCard {
    /// Opens the device with that name, with the first of `channel_counts` that it can play. It holds about `latency` of
    /// sound.
    pub fn open(
        device: &str,
        rate: u32,
        channel_counts: impl IntoIterator<Item = u32>,
        latency: Duration,
    ) -> io::Result<Self> {
        let alsa = ALSA.as_ref().map_err(|_| io::Error::other("ALSA's library is missing; install libasound2"))?;
        let device = CString::new(device)?;
        let mut pcm = std::ptr::null_mut();
        // SAFETY: the handler has the declared type, the name ends in a zero, and `pcm` may be written.
        alsa.check(unsafe {
            (alsa.set_thread_error_handler)(ignore_error);
            // Opening a card that is in use would otherwise wait until it is free.
            (alsa.open)(&raw mut pcm, device.as_ptr(), STREAM_PLAYBACK, NONBLOCK | NO_AUTO_CHANNELS)
        })?;
        let mut card = Self { alsa, pcm, channels: 0 };
        // SAFETY: the handle is open.
        alsa.check(unsafe { (alsa.set_nonblocking)(pcm, 0) })?;

        let latency_us = latency.as_micros() as c_uint;
        let mut outcome = Err(io::ErrorKind::InvalidInput.into());
        for channels in channel_counts {
            card.channels = channels;
            // SAFETY: the handle is open. Each call begins with all that the card can do, whatever the last has tried.
            let code =
                unsafe { (alsa.set_params)(pcm, FORMAT_FLOAT, ACCESS_RW_INTERLEAVED, channels, rate, 1, latency_us) };
            outcome = alsa.check(code);
            if outcome.is_ok() {
                break;
            }
        }
        outcome.map(|()| card)
    }

    /// How many channels it plays.
    pub fn channels(&self) -> u32 {
        self.channels
    }

    /// Queues samples, whose channels are interleaved. This waits until the card has room for them.
    pub fn write(&mut self, mut samples: &[f32]) -> io::Result<()> {
        let channels = self.channels as usize;
        while samples.len() >= channels {
            let count = (samples.len() / channels) as c_ulong;
            // SAFETY: the handle is open and takes floats, and the slice holds that many samples of each channel.
            let written = unsafe { (self.alsa.write)(self.pcm, samples.as_ptr().cast(), count) };
            match usize::try_from(written) {
                Ok(written) => samples = &samples[written * channels..],
                // SAFETY: the handle is open. A card that has run dry starts again.
                Err(_) => self.alsa.check(unsafe { (self.alsa.recover)(self.pcm, written as c_int, 1) })?,
            }
        }
        Ok(())
    }

    /// How many samples of each channel have been queued and not yet heard, if the card can say.
    pub fn unheard_samples(&self) -> Option<u64> {
        let mut samples = 0;
        // SAFETY: the handle is open, and `samples` may be written.
        self.alsa.check(unsafe { (self.alsa.delay)(self.pcm, &raw mut samples) }).ok()?;
        samples.try_into().ok()
    }
}

impl Drop for SoundCard {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is not used again.
        unsafe { (self.alsa.close)(self.pcm) };
    }
}
