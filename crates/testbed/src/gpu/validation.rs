//! Collecting the errors of the Khronos validation layer from many processes.
//!
//! The layer empties its log file whenever a process opens it, so the log is a named pipe that a thread reads.

use std::env;
use std::ffi::{CString, OsString};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};

pub const LAYER_NAME: &str = "VK_LAYER_KHRONOS_validation";
/// The line that asks the reading thread for the errors that came before it.
const REPORT: &str = "report the errors";
/// The line that ends the reading thread.
const STOP: &str = "stop reading";

/// Whether the Khronos validation layer is installed.
pub fn has_validation_layer() -> bool {
    manifest_folder().is_some()
}

pub fn manifest_folder() -> Option<PathBuf> {
    let chosen = env::var_os("VK_LAYER_PATH").unwrap_or_default();
    let usual = ["/etc", "/usr/local/share", "/usr/share"].map(|root| Path::new(root).join("vulkan/explicit_layer.d"));
    env::split_paths(&chosen).chain(usual).find(|folder| folder.join("VkLayer_khronos_validation.json").exists())
}

/// Whether this process itself runs under the validation layer.
pub fn is_inherited() -> bool {
    env::var("VK_INSTANCE_LAYERS").is_ok_and(|layers| layers.contains(LAYER_NAME))
}

pub struct ValidationLog {
    settings: PathBuf,
    pipe: File,
    reports: Mutex<Receiver<Vec<String>>>,
}

impl ValidationLog {
    pub fn open(folder: &Path) -> Self {
        let pipe_path = folder.join("validation.log");
        let c_path = CString::new(pipe_path.as_os_str().as_bytes()).unwrap();
        // SAFETY: the path is a C string.
        assert_eq!(unsafe { libc::mkfifo(c_path.as_ptr(), 0o600) }, 0, "cannot make a named pipe");
        // A pipe that is also open for writing does not end when the last process closes it.
        let pipe = File::options().read(true).write(true).open(&pipe_path).unwrap();

        let settings = folder.join("vk_layer_settings.txt");
        let lines = [
            "debug_action = VK_DBG_LAYER_ACTION_LOG_MSG".to_owned(),
            "report_flags = error".to_owned(),
            format!("log_filename = {}", pipe_path.display()),
        ];
        fs::write(&settings, lines.map(|line| format!("khronos_validation.{line}\n")).concat()).unwrap();

        let (sender, reports) = mpsc::channel();
        let reader = pipe.try_clone().unwrap();
        std::thread::spawn(move || collect(reader, &sender));
        Self { settings, pipe, reports: Mutex::new(reports) }
    }

    /// Returns the environment variable that sends the layer's errors here.
    pub fn variable(&self) -> (&'static str, OsString) {
        ("VK_LAYER_SETTINGS_PATH", self.settings.clone().into())
    }

    pub fn errors(&self) -> Vec<String> {
        let reports = self.reports.lock().unwrap();
        self.send(REPORT);
        reports.recv().unwrap()
    }

    fn send(&self, line: &str) {
        (&self.pipe).write_all(format!("\n{line}\n").as_bytes()).unwrap();
    }
}

impl Drop for ValidationLog {
    fn drop(&mut self) {
        self.send(STOP);
    }
}

/// A message starts with a line that says that it is an error. Further lines list its objects or quote a shader.
fn collect(pipe: File, reports: &Sender<Vec<String>>) {
    let mut errors: Vec<String> = Vec::new();
    for line in BufReader::new(pipe).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        match (line.as_ref(), errors.last_mut()) {
            (STOP, _) => return,
            (REPORT, _) => drop(reports.send(errors.clone())),
            ("", _) => {}
            (line, Some(error)) if !line.contains("Validation Error") => *error += &format!("\n{line}"),
            (line, _) => errors.push(line.to_owned()),
        }
    }
}
