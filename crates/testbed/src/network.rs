//! Namespaces joined by a bridge that is in a namespace too, so that nothing reaches a real network.

use std::fs;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use crate::process::Process;

/// That host's IP address.
pub fn address(host: usize) -> String {
    format!("10.77.0.{}", host + 1)
}

/// The hosts and their switch.
///
/// Each namespace has no name, and lasts as long as a `cat` in it that reads from this process.
pub struct Network {
    switch: Process,
    hosts: Vec<Process>,
}

impl Network {
    pub(crate) fn new(hosts: usize) -> Option<Self> {
        let network = Self { switch: namespace()?, hosts: (0..hosts).map(|_| namespace()).collect::<Option<_>>()? };
        network.at_switch("ip link add name hub0 up type bridge");
        for (host, holder) in network.hosts.iter().enumerate() {
            network.at_switch(&format!("ip link add name port{host} type veth peer name eth0 netns {}", holder.0.id()));
            network.at_switch(&format!("ip link set port{host} master hub0 up"));
            network.run(host, &format!("ip address add {}/24 dev eth0", address(host)));
            network.run(host, "ip link set lo up");
            network.run(host, "ip link set eth0 multicast off up");
        }
        Some(network)
    }

    /// How many hosts there are, the desk included.
    pub fn hosts(&self) -> usize {
        self.hosts.len()
    }

    /// Returns a command that runs a program on that host.
    pub fn command(&self, host: usize, program: &str) -> Command {
        enter(&self.hosts[host], program)
    }

    /// Returns what a command that must succeed prints. The command is split at spaces.
    pub fn run(&self, host: usize, command: &str) -> String {
        run(&self.hosts[host], command)
    }

    /// Pulls that host's cable, or puts it back.
    pub fn plug(&self, host: usize, is_in: bool) {
        self.at_switch(&format!("ip link set port{host} {}", if is_in { "up" } else { "down" }));
    }

    /// Limits that host's link, both ways, to a rate such as `1gbit`.
    pub fn shape(&self, host: usize, rate: &str) {
        let limit = format!("root tbf rate {rate} burst 72kb latency 100ms");
        self.run(host, &format!("tc qdisc replace dev eth0 {limit}"));
        self.at_switch(&format!("tc qdisc replace dev port{host} {limit}"));
    }

    /// The living processes of that host.
    pub fn processes(&self, host: usize) -> Vec<u32> {
        let namespace = |pid: u32| fs::read_link(format!("/proc/{pid}/ns/net")).ok();
        let holder = self.hosts[host].0.id();
        let pids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        pids.filter(|&pid| pid != holder && namespace(pid) == namespace(holder)).collect()
    }

    fn at_switch(&self, command: &str) {
        run(&self.switch, command);
    }
}

fn namespace() -> Option<Process> {
    let mut command = Command::new("unshare");
    let command = command.args(["--net", "--mount", "cat"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut holder = Process(command.stderr(Stdio::null()).spawn().ok()?);
    // The echo shows that the process is in its namespaces.
    holder.0.stdin.as_mut()?.write_all(b"?").ok()?;
    holder.0.stdout.as_mut()?.read_exact(&mut [0]).ok()?;
    Some(holder)
}

fn enter(holder: &Process, program: &str) -> Command {
    let mut command = Command::new("nsenter");
    command.args(["--net", "--mount", "--target", &holder.0.id().to_string(), program]);
    command
}

fn run(holder: &Process, command: &str) -> String {
    let (program, arguments) = command.split_once(' ').unwrap_or((command, ""));
    let output = enter(holder, program).args(arguments.split_whitespace()).output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
