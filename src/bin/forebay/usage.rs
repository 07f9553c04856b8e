//! What this process has used. Both figures are `None` where the system does not give them.

#[cfg(unix)]
fn rusage() -> Option<libc::rusage> {
    // SAFETY: the struct is plain numbers, and the call only fills it in.
    unsafe {
        let mut usage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_SELF, &mut usage) == 0).then_some(usage)
    }
}

/// User and system time, over all threads.
pub fn cpu_seconds() -> Option<f64> {
    #[cfg(unix)]
    return rusage().map(|usage| {
        [usage.ru_utime, usage.ru_stime]
            .iter()
            .map(|t| t.tv_sec as f64 + t.tv_usec as f64 / 1e6)
            .sum()
    });
    #[cfg(not(unix))]
    None
}

pub fn peak_resident_bytes() -> Option<f64> {
    #[cfg(target_os = "macos")]
    return rusage().map(|usage| usage.ru_maxrss as f64);
    // On Linux `ru_maxrss` includes the peak of the program that started this one.
    #[cfg(not(target_os = "macos"))]
    {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let kibibytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
        Some(kibibytes.parse::<f64>().ok()? * 1024.0)
    }
}
