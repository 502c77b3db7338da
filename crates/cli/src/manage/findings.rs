//! What `doctor` finds on one host, and how it judges that.

use std::fmt::{Display, Write};
use std::time::{Duration, SystemTime};

use cyclorama_cluster::daemon::{BufferSetting, Health, LinkMeasurement};
use cyclorama_cluster::{ClusterError, Content};
use cyclorama_site::{Choice, Site, Window};

use super::survey::Survey;

/// No picture depends on a clock; certificates and logs do.
const MAX_SKEW_S: f64 = 60.0;
/// The barrier takes a round trip, and a frame at 60 Hz has 17 ms.
const MAX_ROUND_TRIP_MS: f64 = 5.0;
/// This is below what a 1 Gbit/s link carries, and above what a 100 Mbit/s one does.
const MIN_GBIT_PER_S: f64 = 0.15;

/// The lines that are printed for one host.
#[derive(Default)]
pub struct Findings {
    pub text: String,
    pub faults: usize,
}

impl Findings {
    pub fn fact(&mut self, topic: &str, fact: impl Display) {
        writeln!(self.text, "  {topic:12} {}", cyclorama_files::without_error_numbers(fact)).ok();
    }

    /// Notes something that a show can live with.
    pub fn warning(&mut self, warning: impl Display) {
        self.fact("", format!("warning: {warning}"));
    }

    pub fn fault(&mut self, fault: impl Display) {
        self.faults += 1;
        self.fact("", format!("FAULT: {fault}"));
    }

    pub fn link(&mut self, which: &str, measurement: Result<LinkMeasurement, ClusterError>) {
        let LinkMeasurement { round_trip_ms, gbit_per_s } = match measurement {
            Ok(measurement) => measurement,
            Err(error) => {
                self.fact("link", format!("{which}: none"));
                return self.fault(error);
            }
        };
        self.fact(
            "link",
            format!("{which}: latency {round_trip_ms:.2} ms there and back, bandwidth {gbit_per_s:.2} Gbit/s"),
        );
        if round_trip_ms > MAX_ROUND_TRIP_MS {
            self.warning("every frame waits for this latency; use a cable, and one switch");
        }
        if gbit_per_s < MIN_GBIT_PER_S {
            self.warning("too slow for nodes to help each other much; check the cable and the port's speed");
        }
    }

    pub fn health(&mut self, health: &Health, build: Content) {
        self.fact("version", format!("{}, build {}", health.version, health.build.short()));
        if health.build != build {
            self.fault(format!("this machine has build {}; install the same file on every host", build.short()));
        }
        let seconds =
            |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or(Duration::ZERO).as_secs_f64();
        let ahead_s = seconds(health.clock) - seconds(SystemTime::now());
        self.fact("clock", format!("{ahead_s:+.3} s from this machine's"));
        if ahead_s.abs() > MAX_SKEW_S {
            self.fault("the clocks differ; run \"timedatectl set-ntp true\" on both");
        }
        self.fact("certificate", format!("valid until {}", health.certified_until));
        if let Some(warning) = &health.certificate_warning {
            self.fault(warning);
        }
        let others: String = health.allowed.iter().map(|program| format!(", {program}")).collect();
        self.fact("allows", format!("its own nodes{others}"));
        if let Some(address) = &health.clear_pieces {
            self.fact("pieces", format!("in the clear at {address}"));
        }
        self.buffers(&health.buffers);
        if let Some(survey) = self.read_survey(health) {
            self.hardware(&survey);
        }
    }

    /// Checks that the kernel lets a socket hold what a fast network has on its way.
    pub fn buffers(&mut self, settings: &[BufferSetting]) {
        for setting in settings {
            let name = &setting.name;
            let [.., greatest] = setting.bytes;
            self.fact("buffers", format!("{name} allows {} KiB", greatest >> 10));
            if let Some(value) = setting.needed_value() {
                self.warning(format!(
                    "too little to fill a fast network; run \"sysctl -w {name}='{value}'\", and keep that in /etc/sysctl.d"
                ));
            }
        }
    }

    /// Notes a fault if the daemon gave no survey that can be read.
    fn read_survey(&mut self, health: &Health) -> Option<Survey> {
        let cause = match health.survey.as_deref().map(serde_json::from_str) {
            Ok(Ok(survey)) => return Some(survey),
            Ok(Err(error)) => error.to_string(),
            Err(cause) => cause.to_string(),
        };
        self.fault(format!("its GPUs cannot be listed: {cause}; restart it, or reinstall the driver"));
        None
    }

    /// Checks that the site's node with this index will find its GPU, its desktop and its monitors.
    pub fn node(&mut self, site: &Site, index: usize, health: &Health) {
        let Some(survey) = self.read_survey(health) else { return };
        let name = &site.nodes[index].name;
        if let Some(fault) = &survey.gpu_fault {
            self.fault(format!("node \"{name}\": {fault}; mend the site file"));
        }
        for display in site.displays.iter().filter(|display| display.node == index) {
            let Some(monitors) = &survey.monitors else {
                let remedy = "start its daemon in the graphical login, or give the node its \"desktop\"";
                return self.fault(format!("node \"{name}\" can open no window; {remedy}"));
            };
            let Window::Monitor(choice) = &display.window else { continue };
            let is_there = match choice {
                Choice::Number(number) => (*number as usize) < monitors.len(),
                Choice::Name(name) => monitors.iter().any(|monitor| monitor.name.eq_ignore_ascii_case(name)),
            };
            if !is_there {
                self.fault(format!(
                    "display \"{}\" finds no monitor {choice}; plug it in, or mend the site file",
                    display.name
                ));
            }
        }
    }

    fn hardware(&mut self, survey: &Survey) {
        let gpus = &survey.gpus;
        for (index, gpu) in gpus.iter().enumerate() {
            self.fact(&format!("GPU {index}"), &gpu.name);
        }
        if gpus.is_empty() {
            self.fact("GPUs", "none");
            self.fault(cyclorama::GpuError::NoDriver);
        } else if gpus.iter().all(|gpu| gpu.is_software) {
            self.warning("it draws in software; install the GPU's Vulkan driver");
        }

        let monitors = survey.monitors.as_deref().unwrap_or_default();
        for (index, monitor) in monitors.iter().enumerate() {
            let [width, height] = monitor.size;
            self.fact(&format!("display {index}"), format!("{}, {width}x{height}", monitor.name));
        }
        if monitors.is_empty() {
            self.fact("displays", "none on the daemon's own desktop");
        }
    }
}
