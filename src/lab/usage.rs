//! What a running server uses, as Linux reports it.

use std::time::Duration;

use crate::process::Process;

/// A figure in kB from the process's status file, in MB.
pub fn memory(process: &Process, field: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.child.id())).unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix(field));
    line.and_then(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok()).unwrap_or(0) * 1024 / 1_000_000
}

pub fn open_files(process: &Process) -> usize {
    std::fs::read_dir(format!("/proc/{}/fd", process.child.id())).map_or(0, Iterator::count)
}

/// Over the threads that are alive.
pub fn cpu_time(process: &Process) -> Duration {
    let threads = std::fs::read_dir(format!("/proc/{}/task", process.child.id())).into_iter().flatten().flatten();
    let reports = threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")));
    Duration::from_nanos(reports.filter_map(|report| report.split(' ').next()?.parse::<u64>().ok()).sum())
}
