//! The coordinator: it starts the application, and then runs the show on real nodes or on simulated ones.

mod console;
mod director;
mod journal;
mod live;
mod muster;
mod office;
mod roster;
mod run;
mod simulated;
mod skew;
mod split;
mod staging;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, SystemTime};

use glam::DVec3;

use self::console::Console;
use self::director::{Director, Play};
use self::journal::Journal;
use self::office::Office;
use self::staging::Staging;
use crate::camera::{Camera, CameraPath, Subject};
use crate::corrections::Corrections;
use crate::error::ShowError;
use crate::options::{Mode, ShowOptions};
use crate::outputs::Outputs;
use crate::protocol::Show;
use crate::remote::{self, ConsoleConnection};
use crate::replica::{Maker, Script};
use crate::shared::Shares;
use crate::{Error, Placing, Progress, Settings, Startup};

type Start<'a> = Box<dyn FnOnce(&mut Startup) -> Result<Box<dyn Script>, Error> + 'a>;

pub(crate) fn run(
    start: Start<'_>,
    maker: Maker,
    options: &ShowOptions,
    mode: Mode,
    stop: Arc<AtomicBool>,
    _may_end_process: bool,
) -> Result<(), Error> {
    let console = options.remote.then(ConsoleConnection::open).transpose()?;
    remote::report_ending(console.clone(), run_show(start, maker, options, mode, stop, console))
}

fn run_show(
    start: Start<'_>,
    maker: Maker,
    options: &ShowOptions,
    mode: Mode,
    stop: Arc<AtomicBool>,
    console: Option<ConsoleConnection>,
) -> Result<(), Error> {
    // These are checked before a slow model is loaded.
    let (began, site) = (SystemTime::now(), options.load_site(options.site.as_deref())?);
    let path = options.path.as_deref().map(CameraPath::load).transpose()?;
    let (is_real, deadline) = (!matches!(mode, Mode::Simulate(_)), Duration::from_secs_f64(options.deadline));
    let office = Office::open(options.cluster.as_deref().filter(|_| is_real && options.local.is_none()))?;
    if is_real {
        office.await_hub(&site, deadline)?;
    }
    let (mut site, mut shares) =
        (staging::fit(site, options, &office, mode == Mode::View)?, Shares::new(office.presence.is_some()));
    let corrections = Corrections::load(&mut site, &mut shares, &Corrections::default())?;
    let one_loop = path.as_ref().map_or(1, CameraPath::frames);
    let frames = options.frames.or((mode != Mode::View).then_some(one_loop));
    let outputs = Outputs::new(options, &site, frames, mode)?;

    let settings = Settings::new(options.exact, options.samples);
    let (placing, progress) = (Placing::Stage, Progress::default());
    let seed = options.seed.unwrap_or_else(|| if mode == Mode::View { crate::digest(&began) } else { 0 });
    let mut startup = Startup {
        settings,
        bounds: [DVec3::NEG_ONE, DVec3::ONE],
        bulk: None,
        placing,
        seed,
        has_controls: true,
        progress,
        shares,
        is_live: mode == Mode::View,
        presence: office.presence.clone(),
    };
    let script = start(&mut startup)?;
    let Startup { settings, bounds, bulk, placing, seed, has_controls, progress, shares, .. } = startup;
    drop(progress);
    let settings = split::settle(settings, &*script, options, &site)?;
    let camera = Camera::new(&site, path, Subject { bounds, bulk, placing }, &options.camera)?;
    let mut journal = Journal::new(outputs, &site, mode, frames);
    journal.console = console.map(Console::new);
    if settings.exact && options.target_fps.is_some() {
        tracing::warn!("--target-fps does nothing at full detail");
    }

    let show = Show {
        renderer: maker.name.to_owned(),
        settings,
        has_windows: mode == Mode::View,
        out: options.out.clone().map(Into::into),
        shares_memory: !options.no_shared_memory,
        deadline,
        began,
        site,
        corrections,
    };
    let play = Play { script, seed, has_controls, shares: Shares::new(office.presence.is_some()).into() };
    let director = Director::new(play, camera, &show, options, mode, frames, stop);
    let ended = match mode {
        Mode::Simulate(_) => simulated::run(director, maker, &show, &mut journal),
        Mode::View | Mode::Render => {
            let staging = Staging { show, site_file: options.site.clone(), shares };
            run::run(director, staging, &mut journal, (options, &office))
        }
    };
    let drawn = journal.summarise();
    ended?;
    let drawn = drawn?;
    if mode != Mode::View && Some(drawn) != frames {
        return Err(ShowError::Interrupted(drawn).into());
    }
    Ok(())
}
