//! `--simulate`: this process draws every node's tasks for real, one after another, and a model of the cluster says
//! how long the frame would have taken.

mod layers;

use std::mem::ManuallyDrop;
use std::time::Instant;

use cyclorama_plan::{Loads, Measured, Overheads, Split, Timeline};
use cyclorama_render::{Finished, GpuError};

use super::director::{Director, Take};
use super::journal::{Ending, Journal};
use crate::Error;
use crate::node::{Stage, Studio, pack};
use crate::protocol::{Cue, Report, Show, ms};
use crate::replica::{Maker, Replica, State};

struct Bench<'a> {
    show: &'a Show,
    studio: Studio<Option<Stage>>,
    /// By node, when the data is split.
    renderers: Vec<Box<dyn Replica>>,
    finished: flume::Receiver<Result<Finished<Option<Stage>>, GpuError>>,
}

pub(super) fn run(mut director: Director, maker: Maker, show: &Show, journal: &mut Journal) -> Result<(), Error> {
    let (sender, finished) = flume::unbounded();
    let studio =
        Studio::open(show, None, (maker, &director.play.script.snapshot()?), move |done| drop(sender.send(done)))?;
    let nodes = show.site.nodes.len();
    director.meet(&vec![studio.hardware(); nodes]);
    // After an error the GPU may have hung, and dropping would wait for it.
    let mut bench = ManuallyDrop::new(Bench { show, studio, renderers: Vec::new(), finished });
    let timeline = Timeline::new(&director.wall, director.frames_in_flight);
    let (mut timeline, mut last_release_ms) = (timeline.running_ahead(show.settings.split == Split::Time), 0.0);
    while !director.is_stopped() {
        if !director.is_ready(true) {
            continue;
        }
        journal.outputs.open(&show.site)?;
        let Some(cue) = director.begin()? else { break };
        let state = bench.studio.decode(&cue.state)?;
        let Bench { studio, renderers, .. } = &mut *bench;
        if cue.steps {
            studio.step(&state, None)?;
            renderers.iter_mut().try_for_each(|renderer| renderer.step(studio.gpu(), &state, None))?;
        }
        if cue.digest.is_some_and(|digest| digest != studio.digest()) {
            return Err(format!("the program's step gave two different worlds in frame {}", cue.frame).into());
        }
        // Each node keeps its own range loaded.
        while show.settings.split == Split::Data && renderers.len() < nodes {
            renderers.push((maker.make)(studio.gpu(), &director.play.script.snapshot()?, &show.settings)?);
        }
        let mut overheads = Overheads { compose_ms: vec![0.0; nodes], ..Default::default() };
        let mut loads = vec![Loads::default(); director.wall.views.len()];
        for &(view, node) in &cue.estimators {
            let begun = Instant::now();
            loads[view] = bench.studio.estimate(&state, &cue, view);
            overheads.estimate_ms.resize(nodes, 0.0);
            overheads.estimate_ms[node] += ms(begun.elapsed());
        }
        let mut take = director.plan(&cue, &loads);
        overheads.plan_ms = take.plan_ms;
        let mut reports = vec![Report { state_hash: bench.studio.state_hash(&state), ..Default::default() }; nodes];
        let (cluster, mut costs) = ((&take.wall, &director.network), bench.draw(&state, &cue, &take, &mut reports)?);
        timeline.begin(cluster.1, &overheads, &mut |node, span| reports[node].spans.push(span));
        timeline
            .draw(cluster.0, cluster.1, &take.plan.tasks, &mut costs, &mut |node, span| reports[node].spans.push(span));
        if let Some(ranges) = &take.plan.ranges {
            bench.play_layers((&state, &cue), ranges, cluster, &mut timeline, &mut reports)?;
        }
        bench.compose(&cue, &take, &mut overheads)?;
        let [ready_ms, released_ms] =
            timeline.end(cluster.1, &overheads, &mut |node, span| reports[node].spans.push(span));
        for (index, (task, cost)) in take.plan.tasks.iter().zip(costs).enumerate() {
            reports[task.node].drawn.push((index, cost));
            reports[task.owner].received.extend(task.travels().then_some((index, cost.transfer_ms, cost.receive_ms)));
        }
        take.reports = reports.into_iter().map(Some).collect();
        let frame_ms = released_ms - std::mem::replace(&mut last_release_ms, released_ms);
        director.learn(&mut take, frame_ms);
        let ending = Ending { released_ms, frame_ms, barrier_ms: released_ms - ready_ms };
        journal.outputs.record(&director.camera.take_recording())?;
        journal.record(&take, ending, |_| Some(std::process::id()))?;
    }
    drop(ManuallyDrop::into_inner(bench));
    Ok(())
}

impl Bench<'_> {
    fn wait(&self) -> Result<Finished<Option<Stage>>, Error> {
        let late = format!(
            "the GPU made no progress for {:?}; if the scene is just heavy, raise --deadline",
            self.show.deadline
        );
        Ok(self.finished.recv_timeout(self.show.deadline).map_err(|_| late)??)
    }

    /// Returns what each task took, but for its transfer.
    fn draw(&mut self, state: &State, cue: &Cue, take: &Take, reports: &mut [Report]) -> Result<Vec<Measured>, Error> {
        let (mut costs, mut pieces) = (Vec::new(), Vec::new());
        for (index, task) in take.plan.tasks.iter().enumerate() {
            let (triangles, record) = self.studio.draw(state, cue, task, task.travels(), None)?;
            let finished = self.wait()?;
            let (mut cost, piece) = pack(&finished, task)?;
            cost.draw_ms += ms(record);
            reports[task.node].triangles += triangles;
            reports[task.node].resident_bytes = self.studio.resident_bytes();
            if task.travels() {
                reports[task.node].acquired(self.show, ms(finished.copy), cost.send_ms, Some(cost.send_ms));
            }
            costs.push(cost);
            pieces.extend(piece.map(|piece| (index, piece)));
        }
        for (index, piece) in pieces {
            let begun = Instant::now();
            self.studio.upload(cue, &take.plan.tasks[index], &piece)?;
            // Uploads run with the next submission, which would charge them to the wrong node.
            self.studio.flush(None);
            self.wait()?;
            costs[index].receive_ms = ms(begun.elapsed());
        }
        Ok(costs)
    }

    fn compose(&mut self, cue: &Cue, take: &Take, overheads: &mut Overheads) -> Result<(), Error> {
        for (index, display) in self.show.site.displays.iter().enumerate() {
            let begun = Instant::now();
            self.studio.compose(cue, index, &take.plan, None, |_, _| ());
            let pixels = self.wait()?.pixels;
            overheads.compose_ms[display.node] += ms(begun.elapsed());
            pixels.map_or(Ok(()), |pixels| self.show.save(cue.frame, index, &self.studio.encode(index, &pixels)?))?;
        }
        Ok(())
    }
}
