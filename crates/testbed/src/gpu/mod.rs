//! A stand-in for a GPU and its monitors: the software driver under the layer of `cyclorama-mock-gpu`.
//!
//! ```no_run
//! use cyclorama_testbed::gpu::{MockGpu, Monitors, Settings};
//!
//! let gpu = MockGpu::validated(Settings { monitors: Some(Monitors::genlocked(60.0)), ..Settings::default() });
//! let mut show = std::process::Command::new("cyclorama");
//! gpu.apply(&mut show).args(["view", "--frames", "10"]).status().unwrap();
//! assert!(gpu.presents().iter().all(|present| present.shown_s >= present.called_s));
//! assert!(gpu.validation_errors().is_empty());
//! ```

mod processor_time;
mod validation;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

pub use cyclorama_mock_gpu::{
    Counts, FaultKind, Monitors, Picture, Present, Settings, SurfaceFault, SurfaceFormats, Swapchain, SwapchainId,
    now_s,
};
use cyclorama_mock_gpu::{FOLDER_VARIABLE, Folder, LAYER_NAME};
use tempfile::TempDir;

pub use self::processor_time::ProcessorTime;
use self::validation::ValidationLog;
pub use self::validation::has_validation_layer;

/// A mock GPU for any number of processes, with the records of what they did. Those can be read while they run. It must
/// outlive the processes.
pub struct MockGpu {
    records: Folder,
    validation: Option<ValidationLog>,
    folder: TempDir,
}

impl MockGpu {
    /// Makes a GPU. If this process runs under the validation layer, so do those that are given the GPU.
    pub fn new(settings: Settings) -> Self {
        let folder = tempfile::Builder::new().prefix("mock-gpu-").tempdir().unwrap();
        Self { records: Folder::create(folder.path(), &library(), &settings), validation: None, folder }
    }

    /// Makes a GPU with the Khronos validation layer above it, which must be [installed](has_validation_layer).
    pub fn validated(settings: Settings) -> Self {
        assert!(has_validation_layer(), "the Vulkan validation layers are not installed");
        let mut gpu = Self::new(settings);
        gpu.validation = Some(ValidationLog::open(gpu.folder.path()));
        gpu
    }

    /// Gives the GPU to a command, and so to the nodes that it starts.
    pub fn apply<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.envs(self.environment())
    }

    /// Returns the environment variables that [`Self::apply`] sets.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        let mut layers = Vec::new();
        let mut manifest_folders = Vec::new();
        if self.validation.is_some() || validation::is_inherited() {
            layers.push(validation::LAYER_NAME);
            manifest_folders.extend(validation::manifest_folder());
        }
        // Some loaders stack layers in the order of their names, and others in the order of their folders.
        layers.push(LAYER_NAME);
        manifest_folders.push(self.folder.path().to_owned());

        let mut environment = vec![
            ("VK_INSTANCE_LAYERS", layers.join(":").into()),
            ("VK_LAYER_PATH", env::join_paths(manifest_folders).unwrap()),
            (FOLDER_VARIABLE, self.folder.path().into()),
            // The driver then works on one thread, which stands for the GPU.
            ("LP_NUM_THREADS", "0".into()),
        ];
        environment.extend(self.validation.as_ref().map(ValidationLog::variable));
        environment
    }

    /// Returns the counts of each process that has opened the GPU, by process id.
    pub fn counts(&self) -> BTreeMap<u32, Counts> {
        self.records.counts()
    }

    /// Returns the sum of all processes' counts.
    pub fn total_counts(&self) -> Counts {
        self.counts().into_values().sum()
    }

    /// Returns the processor time so far of the coordinator and of every living process that has opened the GPU.
    pub fn processor_time(&self, coordinator: u32) -> ProcessorTime {
        let pids: BTreeSet<u32> = self.counts().into_keys().chain([coordinator]).collect();
        ProcessorTime::of(pids)
    }

    /// Returns every swap chain so far, in the order of their creation.
    pub fn swapchains(&self) -> Vec<Swapchain> {
        self.records.swapchains()
    }

    /// Returns every present so far, in the order of the calls.
    pub fn presents(&self) -> Vec<Present> {
        self.records.presents()
    }

    /// Returns the last picture of each swap chain that is stereo or 10-bit, or of all with [`Settings::keeps_pictures`].
    pub fn pictures(&self) -> Vec<Picture> {
        self.records.pictures()
    }

    /// Returns the errors that the validation layer has reported so far in any process. The GPU must be
    /// [validated](Self::validated).
    pub fn validation_errors(&self) -> Vec<String> {
        self.validation.as_ref().expect("the GPU was made by `MockGpu::validated`").errors()
    }
}

/// Cargo builds the layer into `deps`, which holds the tests' programs and lies beside the others.
fn library() -> PathBuf {
    let program = env::current_exe().unwrap();
    let mut candidates = program.ancestors().skip(1).map(|folder| folder.join("deps/libcyclorama_mock_gpu.so"));
    candidates.find(|path| path.exists()).expect("Cargo has built the mock GPU's layer")
}
