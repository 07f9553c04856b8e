//! Warns when the consumer has waited too long, and says for what.

use super::run::StepPermit;
use crate::error::Result;
use crate::sync::lock;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

/// What the consumer is waiting for, if it is.
#[derive(Default)]
pub(super) struct Wait {
    pub since: Option<Instant>,
    pub step: Weak<StepPermit>,
}

/// Warns after `threshold`, and again each time that the wait has doubled. It never returns.
pub(super) async fn watch(wait: Arc<Mutex<Wait>>, threshold: Duration) -> Result<()> {
    let tick = (threshold / 4).clamp(Duration::from_millis(10), Duration::from_secs(5));
    let (mut watched, mut due) = (None, threshold);
    loop {
        tokio::time::sleep(tick).await;
        let (since, step) = {
            let wait = lock(&wait);
            (wait.since, wait.step.upgrade())
        };
        if since != watched {
            (watched, due) = (since, threshold);
        }
        let Some(waited) = since.map(|since| since.elapsed()).filter(|&waited| waited >= due)
        else {
            continue;
        };
        due = waited.saturating_mul(2);
        let outstanding = step.and_then(|step| lock(&step.outstanding).as_ref()?.upgrade());
        let doing = outstanding
            .map_or("waiting for the stream or sampler before it".into(), |o| o.describe());
        tracing::warn!("the next batch has stalled for {waited:.1?}: still {doing}");
    }
}
