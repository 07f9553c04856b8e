//! A process's place in a distributed run.

use crate::error::{Error, Result};
use std::ops::Range;

/// One process's place among those that train together: which share of the data it gets, and where
/// on its host it runs.
///
/// Most programs call [`Rank::from_env`]. The default is a process that runs alone.
///
/// ```
/// let rank = forebay::Rank::new(11, 16)?.on_host(3, 8)?;
/// assert_eq!((rank.index(), rank.world(), rank.local()), (11, 16, 3));
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rank {
    index: usize,
    world: usize,
    local: usize,
    local_world: usize,
    /// Whether the launcher may have given each rank cores of its own.
    pub(crate) may_be_bound: bool,
}

impl Default for Rank {
    fn default() -> Self {
        Self { index: 0, world: 1, local: 0, local_world: 1, may_be_bound: false }
    }
}

fn check(what: &str, index: usize, count: usize) -> Result<()> {
    match count {
        0 => Err(Error::config(format!("the number of {what}s must be at least 1"))),
        _ if index < count => Ok(()),
        _ => Err(Error::config(format!(
            "{what} {index} is out of range: {count} {what}s are numbered 0 to {}",
            count - 1
        ))),
    }
}

impl Rank {
    /// Rank `index` of `world`, alone on its host. Fails unless `index < world`.
    pub fn new(index: usize, world: usize) -> Result<Self> {
        check("rank", index, world)?;
        Ok(Self { index, world, ..Self::default() })
    }

    /// Says that this is process `local` of the `local_world` on its host, which share its cores.
    /// Fails unless `local < local_world`.
    pub fn on_host(self, local: usize, local_world: usize) -> Result<Self> {
        check("local rank", local, local_world)?;
        Ok(Self { local, local_world, ..self })
    }

    /// The same place on the host, with share `index` of `world` of the data. Fails unless
    /// `index < world`.
    ///
    /// Under tensor, pipeline or context parallelism, give it the process's rank in its
    /// data-parallel group, and that group's size. Processes with one `index` get the same batches.
    ///
    /// ```
    /// // Each four neighbouring GPUs hold one copy of the model.
    /// let process = forebay::Rank::new(11, 16)?.on_host(3, 8)?;
    /// let rank = process.data_parallel(process.index() / 4, process.world() / 4)?;
    /// assert_eq!((rank.index(), rank.world(), rank.local()), (2, 4, 3));
    /// # Ok::<(), forebay::Error>(())
    /// ```
    pub fn data_parallel(self, index: usize, world: usize) -> Result<Self> {
        check("rank", index, world)?;
        Ok(Self { index, world, ..self })
    }

    /// This rank's number, from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// How many ranks there are.
    pub fn world(&self) -> usize {
        self.world
    }

    /// This rank's number on its host, which is also the number of its GPU.
    pub fn local(&self) -> usize {
        self.local
    }

    /// How many ranks run on this host.
    pub fn local_world(&self) -> usize {
        self.local_world
    }

    /// This rank's rows of a global step. The first ranks take one more where it is uneven.
    pub(crate) fn slice(&self, rows: u64) -> Range<u64> {
        let (index, world) = (self.index as u64, self.world as u64);
        let start = |rank: u64| rank * (rows / world) + rank.min(rows % world);
        start(index)..start(index + 1)
    }
}
