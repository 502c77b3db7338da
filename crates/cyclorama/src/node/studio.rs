//! A node's GPU at work: estimating and drawing tasks, taking in pieces, and making its displays' pictures.

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use cyclorama_pixels::{Compositing, Rows, Shown};
use cyclorama_plan::{Loads, Measured, Plan, Split, Task};
use cyclorama_render::{DataRange, Destination, Drawn, Finished, Gpu, GpuError, Job, Painter, Picture, Readback};
use cyclorama_site::{Detail, PixelRect, SiteView, View};

use super::displays::Displays;
use crate::protocol::{Cue, Hardware, Show, drawn_size, ms};
use crate::replica::{Maker, Replica, State};
use crate::{Error, Estimate, calibration};

/// `T` tags each submission to the GPU.
pub(crate) struct Studio<T> {
    show: Show,
    site_views: Vec<SiteView>,
    detail: Detail,
    gpu: Gpu,
    maker: Maker,
    renderer: Box<dyn Replica>,
    /// If the data is split.
    compositing: Option<Compositing>,
    painter: Painter<T>,
    /// The pictures of views, each with the last frame in which something was put on it.
    views: HashMap<usize, (Picture, Option<u64>)>,
    displays: Displays,
    /// Whose displays it makes. `None` is everyone's.
    owner: Option<usize>,
    unpacked: Vec<[u8; 4]>,
}

impl<T: Send + 'static> Studio<T> {
    /// Without an `owner`, it stands for every node.
    ///
    /// `finished` is called on another thread, with each submission in turn and with every fault of the GPU.
    pub fn open(
        show: &Show,
        owner: Option<usize>,
        (maker, world): (Maker, &[u8]),
        finished: impl Fn(Result<Finished<T>, GpuError>) + Clone + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let node = owner.unwrap_or(0);
        let turn = show.site.nodes[..node].iter().filter(|other| other.host == show.site.nodes[node].host).count();
        let (gpu, fault) = (cyclorama_render::choose_gpu(show.site.nodes[node].gpu.as_ref(), turn)?, finished.clone());
        cyclorama_render::on_fault(&gpu, move |error| fault(Err(error)));
        let renderer = (maker.make)(&gpu, world, &show.settings)?;
        Ok(Self {
            show: show.clone(),
            site_views: show.site.views(),
            detail: show.site.detail(),
            compositing: (show.settings.split == Split::Data).then(|| renderer.compositing()).transpose()?,
            maker,
            renderer,
            painter: Painter::new(&gpu, show.settings.samples, finished).with_guard(show.settings.guard_px),
            displays: Displays::new(&gpu, show, owner)?,
            owner,
            gpu,
            views: HashMap::new(),
            unpacked: Vec::new(),
        })
    }

    /// Rebuilds all that depends on the site, between frames. The GPU and the renderer stay.
    pub fn set_show(&mut self, show: &Show) -> Result<(), Error> {
        self.displays = Displays::new(&self.gpu, show, self.owner)?;
        (self.show, self.site_views, self.detail) = (show.clone(), show.site.views(), show.site.detail());
        self.views.clear();
        Ok(())
    }

    pub fn decode(&self, state: &[u8]) -> Result<State, Error> {
        self.renderer.decode(state)
    }

    /// Every task of earlier frames must have been submitted.
    pub fn step(&mut self, state: &State, expected: Option<u64>) -> Result<(), Error> {
        self.renderer.step(&self.gpu, state, expected)
    }

    pub fn digest(&self) -> u64 {
        self.renderer.digest()
    }

    /// Of this node's own copies of the world and of a frame's state.
    pub fn state_hash(&self, state: &State) -> String {
        format!("{:016x}", crate::digest(&(self.digest(), state.hash)))
    }

    /// Starts again from a snapshot of the world.
    pub fn restore(&mut self, world: &[u8]) -> Result<(), Error> {
        self.renderer = (self.maker.make)(&self.gpu, world, &self.show.settings)?;
        Ok(())
    }

    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    pub fn hardware(&self) -> Hardware {
        let factors = calibration::factors(self.maker.name, &self.gpu);
        Hardware { name: self.gpu.name(), is_software: self.gpu.is_software(), factors }
    }

    fn view(&self, cue: &Cue, index: usize) -> (View, Detail) {
        let (mut view, mut detail) = (self.site_views[index].seen(&cue.heads, cue.frame), self.detail);
        detail.head = cue.heads[self.site_views[index].viewer].translation.as_vec3();
        view.size = drawn_size(view.size, cue.quality);
        detail.pixel_angle *= cue.quality.coarseness / cue.quality.resolution;
        (view, detail)
    }

    /// A view's picture, and whether this frame has put nothing on it yet.
    fn picture(&mut self, cue: &Cue, view: usize) -> (Picture, bool) {
        let size = self.view(cue, view).0.size;
        let (picture, used) = self.views.entry(view).or_insert_with(|| (Picture::new(&self.gpu, size), None));
        if picture.size() != size {
            *picture = Picture::new(&self.gpu, size);
        }
        (picture.clone(), used.replace(cue.frame) != Some(cue.frame))
    }

    pub fn estimate(&self, state: &State, cue: &Cue, view: usize) -> Loads {
        let (view, detail) = self.view(cue, view);
        Estimate::of(view, detail, |estimate| self.renderer.estimate(state, estimate))
    }

    /// Submits a task, to be read back if it is `for_another` node. Returns its triangles and its time on the CPU.
    pub fn draw(
        &mut self,
        state: &State,
        cue: &Cue,
        task: &Task,
        for_another: bool,
        tag: T,
    ) -> Result<(u64, Duration), Error> {
        let ((view, detail), picture) =
            (self.view(cue, task.view), (!for_another).then(|| self.picture(cue, task.view)));
        let destination = match &picture {
            None => Destination::Readback,
            Some((picture, true)) => Destination::Over(picture),
            Some((picture, false)) => Destination::Into(picture),
        };
        self.painter.draw(Job { view, rect: task.rect, detail }, destination, tag, |canvas| {
            let begun = Instant::now();
            Ok((self.renderer.draw(state, canvas)?, begun.elapsed()))
        })
    }

    /// Queues another node's piece for its view's picture.
    pub fn upload(&mut self, cue: &Cue, task: &Task, piece: &[u8]) -> Result<(), Error> {
        cyclorama_pixels::unpack(piece, task.rect.width, task.rect.height, &mut self.unpacked)?;
        self.picture(cue, task.view).0.upload(&self.gpu, task.rect, self.unpacked.as_flattened());
        Ok(())
    }

    pub fn resident_bytes(&self) -> u64 {
        self.renderer.resident_bytes()
    }

    /// For standing in for another node.
    pub fn swap_renderer(&mut self, other: &mut Box<dyn Replica>) {
        std::mem::swap(&mut self.renderer, other);
    }

    pub fn compositing(&self) -> Result<Compositing, Error> {
        Ok(self.compositing.clone().ok_or("a plan has ranges, but the data is not split")?)
    }

    pub fn order(&self, state: &State, cue: &Cue, view: usize, ranges: &mut [DataRange]) {
        self.renderer.order(state, &self.view(cue, view).0, ranges);
    }

    /// Submits a range of a whole view. Returns what [`Self::draw`] does, and the picture to read back.
    pub fn draw_range(
        &mut self,
        state: &State,
        cue: &Cue,
        view: usize,
        range: DataRange,
        tag: T,
    ) -> Result<((u64, Duration), Drawn), Error> {
        let (view, detail) = self.view(cue, view);
        let job = Job { view, rect: PixelRect::whole(view.size), detail };
        self.painter.draw_range(job, (range, self.show.settings.is_translucent), tag, |canvas| {
            let begun = Instant::now();
            Ok((self.renderer.draw(state, canvas)?, begun.elapsed()))
        })
    }

    pub fn read_band(&self, drawn: &Drawn, band: PixelRect, tag: T) {
        self.painter.read_band(drawn, band, tag);
    }

    /// Queues composited rows for their view's picture.
    pub fn upload_rows(&mut self, cue: &Cue, view: usize, rows: Range<u32>, shown: &Shown, background: [f32; 3]) {
        let picture = self.picture(cue, view).0;
        let width = picture.size().x;
        let rgba = shown.expand(rows.start * width..rows.end * width, background, &mut self.unpacked);
        picture.upload(&self.gpu, [0, rows.start, width, rows.end - rows.start].into(), rgba.as_flattened());
    }

    /// Submits what `record` adds, and then the readback of `picture`.
    pub fn read(&self, picture: &Picture, tag: T, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        self.painter.submit(tag, Some(picture), record);
    }

    /// Submits the queued uploads alone.
    pub fn flush(&self, tag: T) {
        self.painter.submit(tag, None, |_| ());
    }

    /// Submits the making of a display's picture from its views, then what `show` records with that picture, and then
    /// its readback if pictures are being written.
    pub fn compose(
        &mut self,
        cue: &Cue,
        display: usize,
        plan: &Plan,
        tag: T,
        show: impl FnOnce(&mut wgpu::CommandEncoder, &Picture),
    ) {
        let views = self.displays.views_of(display).map(|view| (view, self.picture(cue, view).0)).collect();
        let making = self.displays.begin(cue, display, views);
        self.painter.submit(tag, self.show.out.as_ref().map(|_| &making.picture), |encoder| {
            self.displays.record(encoder, cue, plan, &making);
            show(encoder, &making.picture);
        });
    }

    /// A display's picture as a PNG file.
    pub fn encode(&self, display: usize, pixels: &Readback) -> Result<Vec<u8>, Error> {
        crate::outputs::encode_frame(self.show.site.displays[display].size, &pixels.to_rgb()?)
    }
}

/// A finished task's times on the GPU, and its piece if it was read back.
pub(crate) fn pack<T>(finished: &Finished<T>, task: &Task) -> Result<(Measured, Option<Vec<u8>>), GpuError> {
    let Some(pixels) = &finished.pixels else {
        return Ok((Measured { draw_ms: ms(finished.draw + finished.copy), ..Default::default() }, None));
    };
    let (begun, PixelRect { width, height, .. }) = (Instant::now(), task.rect);
    let packed = pixels
        .with_rows(|bytes, stride| cyclorama_pixels::pack(Rows { bytes, stride, width, height }, task.compress))?;
    let (draw_ms, send_ms) = (ms(finished.draw), ms(finished.copy + begun.elapsed()));
    let (bytes, raw_bytes) = (packed.bytes.len() as u64, packed.raw_len as u64);
    Ok((Measured { draw_ms, send_ms, bytes, raw_bytes, ..Default::default() }, Some(packed.bytes)))
}
