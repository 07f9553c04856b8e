//! How many worker threads a rank gets by default.

use crate::plan::Rank;

/// This rank's share of the cores that the ranks of its host may use.
pub(crate) fn share(rank: Rank) -> usize {
    // This respects both the affinity mask and a cgroup's CPU quota.
    let usable = std::thread::available_parallelism().map_or(1, usize::from);
    let own = allowed_cores(0).unwrap_or(usable);
    let host = if rank.may_be_bound { job_cores().unwrap_or(own) } else { own };
    divide(usable, own, host, rank.local_world())
}

/// The cores that the job has on this host, before its launcher deals them to the ranks.
fn job_cores() -> Option<usize> {
    // The first process of a machine or container is allowed all of its cores.
    let machine = allowed_cores(1)?;
    let allocated = std::env::var("SLURM_CPUS_ON_NODE").ok().and_then(|count| count.parse().ok());
    Some(allocated.or_else(cpuset_cores).map_or(machine, |job| machine.min(job)))
}

/// A thread that asks for every core gets those of its cpuset, under either version of cgroups.
#[cfg(target_os = "linux")]
fn cpuset_cores() -> Option<usize> {
    let widen = || {
        let all = [u8::MAX; size_of::<libc::cpu_set_t>()];
        // SAFETY: the call is told the set's size, and changes only this thread, which then ends.
        let is_set = unsafe { libc::sched_setaffinity(0, all.len(), all.as_ptr().cast()) } == 0;
        allowed_cores(0).filter(|_| is_set)
    };
    std::thread::Builder::new().spawn(widen).ok()?.join().ok()?
}

#[cfg(not(target_os = "linux"))]
fn cpuset_cores() -> Option<usize> {
    None
}

/// A rank that its launcher bound to some cores has had its share already, and a quota, which
/// shows as `usable < own`, covers all the ranks together.
fn divide(usable: usize, own: usize, host: usize, ranks: usize) -> usize {
    let common = if usable < own { usable } else { host.max(own) };
    (common / ranks).clamp(1, usable)
}

#[cfg(target_os = "linux")]
fn allowed_cores(pid: i32) -> Option<usize> {
    // SAFETY: all zeros is an empty set, and the call is told the set's size.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        let known = libc::sched_getaffinity(pid, size_of_val(&set), &mut set) == 0;
        known.then(|| libc::CPU_COUNT(&set) as usize)
    }
}

#[cfg(not(target_os = "linux"))]
fn allowed_cores(_pid: i32) -> Option<usize> {
    None
}

#[cfg(test)]
mod tests {
    use super::divide;

    #[test]
    fn ranks_share_cores_without_dividing_twice() {
        assert_eq!(divide(128, 128, 128, 1), 128);
        assert_eq!(divide(128, 128, 128, 8), 16, "unbound");
        assert_eq!(divide(16, 16, 128, 8), 16, "each bound to its own cores");
        assert_eq!(divide(64, 64, 128, 8), 16, "four bound to each socket");
        assert_eq!(divide(32, 32, 32, 4), 8, "all in one cpuset");
        assert_eq!(divide(1, 1, 128, 8), 1, "bound to one core");
        assert_eq!(divide(32, 128, 128, 8), 4, "under a quota");
        assert_eq!(divide(2, 2, 2, 8), 1, "more ranks than cores");
    }
}
