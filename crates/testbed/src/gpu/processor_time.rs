//! Telling a program's processor time from the software driver's.

use std::fs;
use std::path::Path;
use std::time::Duration;

use cyclorama_mock_gpu::DRIVER_THREAD;

/// Processor time, summed over threads and processes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ProcessorTime {
    /// The time of the program's own threads, which a GPU would not take away.
    pub program: Duration,
    /// The time of the driver's threads, whose work a GPU would do.
    pub driver: Duration,
}

impl ProcessorTime {
    /// Returns the time that has been used since `earlier`.
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            program: self.program.saturating_sub(earlier.program),
            driver: self.driver.saturating_sub(earlier.driver),
        }
    }

    /// A process that has ended counts for nothing.
    pub(super) fn of(pids: impl IntoIterator<Item = u32>) -> Self {
        let mut sum = Self::default();
        for pid in pids {
            let driver = driver_time(pid);
            if let Some(total) = process_time(pid) {
                sum.driver += driver;
                sum.program += total.saturating_sub(driver);
            }
        }
        sum
    }
}

/// The process's clock includes the threads that have ended.
fn process_time(pid: u32) -> Option<Duration> {
    let mut clock = 0;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the calls only write to `clock` and `time`.
    let is_read =
        unsafe { libc::clock_getcpuclockid(pid as i32, &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0 };
    is_read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

fn driver_time(pid: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.map(|thread| thread.path()).filter(|thread| is_drivers(thread)).filter_map(|thread| run_time(&thread)).sum()
}

/// The threads of the driver's rasteriser, if it has any, give themselves names.
fn is_drivers(thread: &Path) -> bool {
    let name = fs::read_to_string(thread.join("comm")).unwrap_or_default();
    name.trim_end() == DRIVER_THREAD || name.starts_with("llvmpipe-")
}

fn run_time(thread: &Path) -> Option<Duration> {
    let statistics = fs::read_to_string(thread.join("schedstat")).ok()?;
    statistics.split(' ').next()?.parse().ok().map(Duration::from_nanos)
}
