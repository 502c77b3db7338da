//! Starting a show: its site, its application and its outputs, and then its two threads.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, SystemTime};

use cyclorama_cluster::service::Service;
use cyclorama_plan::{Balance, Link, Split};
use glam::DVec3;

use super::console::Console;
use super::deployment::{Deployment, adjust_site};
use super::driver::{self, Incoming};
use super::effects::SceneEffects;
use super::hub_client::HubClient;
use super::machine::{Config, Failure};
use super::reporter::Reporter;
use super::updater::{FromUpdater, Started, ToUpdater, Updater};
use super::{simulate, split};
use crate::application::{Settings, Startup};
use crate::camera::{self, Camera, CameraPath};
use crate::corrections::Corrections;
use crate::delivery::Deliveries;
use crate::delivery::chunks::ChunkSource;
use crate::digest::digest;
use crate::erased::{DynApplication, RendererFactory};
use crate::error::{Error, ShowError};
use crate::look::Look;
use crate::options::{Mode, ShowOptions};
use crate::outputs::{Outputs, is_assembled};
use crate::progress::Progress;
use crate::protocol::Show;
use crate::remote::Remotes;
use crate::shared::Shares;
use crate::shot::{Placing, Shot};
use crate::subframes::Subframes;
use crate::{experiments, stderr};

/// What a real network is believed to carry until its links are measured.
const ASSUMED_GBIT: f64 = 1.0;
/// How long the end of a show waits for an update that is under way.
const LAST_UPDATE_TIMEOUT: Duration = Duration::from_secs(5);

type Start<'a> = Box<dyn FnOnce(&mut Startup) -> Result<Box<dyn DynApplication>, Error> + 'a>;

/// A show whose application has started, but for that application.
struct Launched<'a> {
    options: &'a ShowOptions,
    mode: Mode,
    factory: RendererFactory,
    config: Config,
    deployment: Deployment,
    chunks: ChunkSource,
    hub: HubClient,
    reporter: Reporter,
}

/// Runs a show to its end. If the application's update never returns, this cannot return either, and so it ends the
/// process if it may.
pub(crate) fn run(
    start: Start<'_>,
    factory: RendererFactory,
    options: &ShowOptions,
    mode: Mode,
    stop: Arc<AtomicBool>,
    may_end_process: bool,
) -> Result<(), Error> {
    let remotes = if options.remote { Remotes::with_parent()? } else { Remotes::new() };
    let result = launch(start, factory, options, mode, stop.clone()).and_then(|(launched, mut updater)| {
        let _service = launched.serve_remotes(&remotes);
        let (to_updater, requests) = flume::unbounded();
        let (sender, inputs) = flume::unbounded();
        let (updater_alive, updater_ended) = flume::bounded::<()>(0);
        let deadline = launched.deployment.show.deadline;
        let replies = Replies(sender.clone());
        std::thread::scope(|scope| {
            let driver = scope.spawn(|| {
                let result = launched.drive(to_updater, sender, &inputs, remotes.clone(), &stop);
                let is_hung = matches!(
                    result.as_ref().map_err(|error| error.downcast_ref()),
                    Err(Some(Failure::UpdateHung { .. }))
                );
                let timeout = if is_hung { Duration::ZERO } else { deadline.min(LAST_UPDATE_TIMEOUT) };
                if updater_ended.recv_timeout(timeout) == Err(flume::RecvTimeoutError::Timeout) {
                    return abandon_update(result, &remotes, may_end_process);
                }
                result
            });
            {
                // These are dropped by a panic of the application's too.
                let _alive = updater_alive;
                let replies = replies;
                updater.serve(&requests, &|reply| replies.send(reply));
            }
            let result = driver.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            // This ends the wait for a screenshot that the driver has not heard of.
            drop(inputs.drain());
            result.map(|()| updater.finish())
        })
    });
    remotes.report_ending(result)
}

/// The updater's way to the driver. Dropping it ends the show, if that has not ended yet.
struct Replies(flume::Sender<Incoming>);

impl Replies {
    fn send(&self, reply: FromUpdater) {
        self.0.send(Incoming::Updater(reply)).ok();
    }
}

impl Drop for Replies {
    fn drop(&mut self) {
        self.send(FromUpdater::Failed("the application has panicked".into()));
    }
}

/// The show is over and its nodes have ended, but the thread that would report that is still in the application.
fn abandon_update(result: Result<(), Error>, remotes: &Remotes, may_end_process: bool) -> Result<(), Error> {
    let error = result.err().unwrap_or_else(|| "the show has ended, but the program's update does not return".into());
    if !may_end_process {
        tracing::error!("{error}");
        return Err(error);
    }
    if let Err(error) = remotes.report_ending(Err(error)) {
        tracing::error!("{error}");
    }
    stderr::flush();
    signal_hook::low_level::exit(1)
}

fn launch<'a>(
    start: Start<'_>,
    factory: RendererFactory,
    options: &'a ShowOptions,
    mode: Mode,
    stop: Arc<AtomicBool>,
) -> Result<(Launched<'a>, Updater), Error> {
    let began = SystemTime::now();
    let has_windows = mode == Mode::View;
    // The operator of a console watches even a show without windows, unless its pictures are to be kept.
    let is_live = has_windows || options.remote && options.out.is_none();
    let is_simulated = matches!(mode, Mode::Simulate(_));
    let deadline = Duration::from_secs_f64(options.deadline);

    // Check all that can be checked before a slow model is loaded.
    let site = options.load_site(options.site.as_deref())?;
    let path = options.path.as_deref().map(CameraPath::load).transpose()?;
    let hub = HubClient::open(options.cluster.as_deref().filter(|_| !is_simulated && options.local.is_none()))?;
    if !is_simulated {
        hub.await_hub(&site, deadline)?;
    }
    let mut site = adjust_site(site, options, &hub, has_windows)?;
    let mut shares = Shares::new(hub.registration.is_some());
    let corrections = Corrections::load(&mut site, &mut shares, &Corrections::default())?;
    let one_turn = options.camera.turntable.map_or(1, camera::frames_per_turn);
    let one_loop = path.as_ref().map_or(one_turn, CameraPath::frames);
    let frame_count = options.frames.or((!has_windows).then_some(one_loop));
    let outputs = Outputs::new(options, &site, frame_count, mode, &stop)?;

    // Start the application.
    let subframes = Subframes::new(options, mode);
    let mut strategy = experiments::strategy(options);
    if subframes.tiling.is_some() && strategy.split == Split::Screen && strategy.balance == Balance::Auto {
        // One tile's timings say nothing of the next, so nodes draw whole tiles in turn.
        strategy.split = Split::Time;
    }
    let is_split_by_data = strategy.split.is_sort_last();
    let chunks = ChunkSource::default();
    let keeps_frames = options.out.is_some() || options.frames.is_some() || options.camera.record.is_some();
    let shot = Shot::new([DVec3::NEG_ONE, DVec3::ONE], Placing::Stage);
    let cluster = hub.registration.as_ref().map(|registration| registration.cluster.clone());
    let mut startup = Startup {
        settings: Settings {
            is_split_by_data,
            effects: options.effects(),
            spares_software: has_windows && options.look == Look::Auto,
            ..Settings::new(options.exact, options.samples)
        },
        bounds: shot.bounds,
        bulk: shot.bulk,
        placing: shot.placing,
        shot,
        wall_aspect: camera::wall_aspect(&site),
        units: options.camera.units,
        seed: options.seed.unwrap_or_else(|| if has_windows { digest(&began) } else { 0 }),
        has_controls: true,
        progress: Progress::default(),
        shares,
        deliveries: Deliveries::new(is_split_by_data.then(|| chunks.clone()), cluster),
        opens_at_once: has_windows && !keeps_frames,
        is_live,
        registration: hub.registration.clone(),
        keys: Default::default(),
    };
    crate::delivery::wall::set_site(&site);
    let application = start(&mut startup)?;
    let keys = std::mem::take(&mut startup.keys);
    let Startup { settings, bounds, bulk, placing, shot, seed, has_controls, progress, shares, deliveries, .. } =
        startup;
    drop(progress);

    // Fit the show to what the application has said.
    let wanted = options.fit_look(settings, &subframes.site_of_tile(&site));
    let effects = SceneEffects::new(wanted.effects, is_split_by_data);
    let settings = split::settle(wanted, &*application, strategy.split, &site)?;
    let camera = Camera::new(&site, path, Shot { bounds, bulk, placing, ..shot }, &options.camera)?;
    if settings.exact && options.target_fps.is_some() {
        tracing::warn!("--target-fps does nothing at full detail");
    }
    let site = subframes.site_of_tile(&site);
    let sends_pixels = is_assembled(options, mode);
    let reporter = Reporter::new(outputs, &site, mode, frame_count, subframes);
    let separates_nodes = is_simulated && site.nodes.iter().all(|node| node.host.is_none());
    let show = Show {
        renderer: factory.name.to_owned(),
        site,
        corrections,
        settings,
        split: strategy.split,
        blocks_on_readback: options.blocking_readback,
        has_windows,
        out: options.out.clone().filter(|_| !sends_pixels).map(Into::into),
        sends_pixels,
        subframes,
        shares_memory: !options.no_shared_memory && !separates_nodes,
        deadline,
        stall_timeout: Duration::from_secs_f64(options.stall_timeout),
        began,
    };
    let config = Config {
        strategy,
        mixes_gpus: options.mix_gpus,
        target_fps: options.target_fps.filter(|_| !settings.exact),
        frame_count: frame_count.map(|count| count.saturating_mul(subframes.per_frame())),
        between_hosts: Link::network(if let Mode::Simulate(gbit) = mode { gbit } else { ASSUMED_GBIT }),
        separates_nodes: is_simulated,
    };
    let later_shares = Shares::new(hub.registration.is_some());
    let started = Started {
        application,
        factory,
        seed,
        has_controls,
        keys,
        shares: later_shares,
        deliveries,
        is_split_by_data,
        effects,
    };
    let deployment = Deployment { show: Arc::new(show), site_file: options.site.clone(), shares };
    let updater = Updater::new(started, camera, &deployment.show, options, is_live, stop);
    Ok((Launched { options, mode, factory, config, deployment, chunks, hub, reporter }, updater))
}

impl Launched<'_> {
    /// Lets remote controls call a show that people watch, or that has a cluster. A show can do without them.
    fn serve_remotes(&self, remotes: &Remotes) -> Option<Arc<Service>> {
        let registration = self.hub.registration.as_deref();
        if self.mode != Mode::View && !self.options.remote && registration.is_none() {
            return None;
        }
        let service = remotes.serve(registration).or_else(|error| {
            tracing::debug!("other hosts cannot steer this show: {error}");
            remotes.serve(None)
        });
        let service =
            service.inspect_err(|error| tracing::warn!("other programs cannot steer this show: {error}")).ok()?;
        if let Some(address) = service.address() {
            self.hub.publish_control(address);
        }
        Some(service)
    }

    /// Runs the show on real nodes or on simulated ones, and closes its outputs.
    fn drive(
        self,
        updater: flume::Sender<ToUpdater>,
        sender: flume::Sender<Incoming>,
        inputs: &flume::Receiver<Incoming>,
        remotes: Remotes,
        stop: &AtomicBool,
    ) -> Result<(), Error> {
        let Self { options, mode, factory, config, deployment, chunks, hub, mut reporter } = self;
        let frame_count = config.frame_count.map(|count| count / deployment.show.subframes.per_frame());
        let ended = if matches!(mode, Mode::Simulate(_)) {
            let parts = simulate::Parts {
                show: deployment.show,
                factory,
                gpu_speed: options.gpu_speed,
                reporter: &mut reporter,
                updater,
                replies: inputs,
                stop,
            };
            simulate::run(parts, config)
        } else {
            let console = Console::new(remotes);
            let hub = Arc::new(hub);
            let parts = driver::Parts {
                deployment,
                chunks,
                options,
                hub,
                reporter: &mut reporter,
                console,
                updater,
                sender,
                stop,
            };
            driver::run(parts, config, inputs)
        };
        let drawn = reporter.close();
        ended?;
        let drawn = drawn?;
        if mode != Mode::View && Some(drawn) != frame_count {
            return Err(ShowError::Interrupted(drawn).into());
        }
        Ok(())
    }
}
