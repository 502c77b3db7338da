//! Conway's Life on a board that never travels after its snapshot: every node takes the same step. Each frame's state
//! has only the few cells that the coordinator sows.
//!
//! `--diverge-at` and `--panic-at` show what becomes of a node whose step differs, or whose draw panics.

use cyclorama::glam::{DMat4, Mat4};
use cyclorama::{Application, Array, Canvas, Error, Frame, Gpu, Renderer, Settings, Startup, clap, wgpu};
use serde::{Deserialize, Serialize};

/// The cells along a side of the board, as in life.wgsl.
const SIDE: usize = 64;
const CELLS: usize = SIDE * SIDE;

#[derive(clap::Args, Serialize, Deserialize)]
struct Options {
    /// Break the rules in this frame, on the node named node1 only
    #[arg(long, value_name = "FRAME")]
    diverge_at: Option<u64>,
    /// Panic while drawing this frame, on that node only
    #[arg(long, value_name = "FRAME")]
    panic_at: Option<u64>,
}

/// No real step or draw may depend on which node it runs on. A node's last argument is its name.
fn is_node1() -> bool {
    std::env::args_os().next_back().is_some_and(|name| name == "node1")
}

#[derive(Serialize, Deserialize)]
struct Board {
    /// For how many frames each cell has lived.
    ages: Array<u32>,
    options: Options,
}

impl Board {
    /// The board wraps around at its edges.
    fn living_neighbours(&self, cell: usize) -> usize {
        let upper_left = cell + CELLS - SIDE - 1;
        let offsets = [0, 1, 2, SIDE, SIDE + 2, 2 * SIDE, 2 * SIDE + 1, 2 * SIDE + 2];
        offsets.into_iter().filter(|offset| self.ages[(upper_left + offset) % CELLS] > 0).count()
    }
}

#[derive(Serialize, Deserialize)]
struct Sowing {
    frame: u64,
    room_from_board: Mat4,
    cells: Vec<usize>,
}

struct Sower;

impl Application for Sower {
    type Options = Options;
    type Renderer = Cells;

    fn start(options: Options, startup: &mut Startup) -> Result<(Self, Board), Error> {
        let is_alive = |cell| cyclorama::digest(&(startup.seed, cell)).is_multiple_of(3);
        Ok((Self, Board { ages: (0..CELLS).map(|cell| u32::from(is_alive(cell))).collect(), options }))
    }

    fn update(&mut self, _: &Board, frame: &Frame<'_>) -> Result<Sowing, Error> {
        let glider = [1, SIDE + 2, 2 * SIDE, 2 * SIDE + 1, 2 * SIDE + 2];
        let cells = glider.map(|cell| (frame.seed as usize % CELLS + cell) % CELLS).into();
        Ok(Sowing { frame: frame.number, room_from_board: DMat4::from(frame.room_from_scene).as_mat4(), cells })
    }
}

struct Cells {
    pipeline: wgpu::RenderPipeline,
    /// A matrix, and then the ages.
    buffer: wgpu::Buffer,
    bindings: wgpu::BindGroup,
}

impl Renderer for Cells {
    type World = Board;
    type State = Sowing;

    fn step(board: &mut Board, sowing: &Sowing) -> bool {
        let next_age = |cell: usize| match (board.ages[cell], board.living_neighbours(cell)) {
            (age, 3) | (age @ 1.., 2) => age.saturating_add(1),
            _ => sowing.cells.contains(&cell).into(),
        };
        board.ages = (0..CELLS).map(next_age).collect();
        if board.options.diverge_at == Some(sowing.frame) && is_node1() {
            board.ages.0.reverse();
        }
        true
    }

    fn new(gpu: &Gpu, board: &Board, settings: &Settings) -> Result<Self, Error> {
        let module = &gpu.device.create_shader_module(wgpu::include_wgsl!("life.wgsl"));
        let entry_point = None;
        let targets = &[Some(settings.color_format().into())];
        let pipeline = gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some("board"),
            layout: None,
            vertex: wgpu::VertexState { module, entry_point, compilation_options: <_>::default(), buffers: &[] },
            primitive: wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::TriangleStrip, ..<_>::default() },
            depth_stencil: Some(settings.depth_state()),
            multisample: settings.multisample_state(),
            fragment: Some(wgpu::FragmentState { module, entry_point, compilation_options: <_>::default(), targets }),
            multiview_mask: None,
            cache: None,
        });
        let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("board"),
            size: (size_of::<Mat4>() + board.ages.as_bytes().len()) as u64,
            usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        gpu.queue.write_buffer(&buffer, size_of::<Mat4>() as u64, board.ages.as_bytes());
        let entries = &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }];
        let layout = &pipeline.get_bind_group_layout(0);
        let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        Ok(Self { pipeline, buffer, bindings })
    }

    fn follow(&mut self, gpu: &Gpu, board: &Board, sowing: &Sowing) -> Result<(), Error> {
        assert!(board.options.diverge_at != Some(sowing.frame) || !is_node1(), "a diverged world is not followed");
        let mut encoder = gpu.device.create_command_encoder(&<_>::default());
        gpu.write_buffer(&mut encoder, &self.buffer, size_of::<Mat4>() as u64, board.ages.as_bytes());
        gpu.queue.submit([encoder.finish()]);
        Ok(())
    }

    fn draw(&mut self, board: &Board, sowing: &Sowing, canvas: &mut Canvas<'_>) -> Result<u64, Error> {
        assert!(board.options.panic_at != Some(sowing.frame) || !is_node1(), "as it was told to");
        let matrix = (canvas.view.clip_from_room * sowing.room_from_board).to_cols_array().map(f32::to_ne_bytes);
        canvas.write_buffer(&self.buffer, 0, matrix.as_flattened());
        let mut pass = canvas.pass(wgpu::Color::BLACK);
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.draw(0..4, 0..1);
        Ok(2)
    }
}

fn main() -> std::process::ExitCode {
    cyclorama::main::<Sower>()
}
