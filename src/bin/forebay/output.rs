//! Results go to standard output; messages and progress to standard error.

use super::failure::{Failure, Outcome, with_flags};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// Writes a line in one piece, so that the lines of several ranks do not mix.
pub fn line(text: impl Display) -> Outcome {
    let mut out = io::stdout().lock();
    out.write_all(format!("{text}\n").as_bytes()).and_then(|()| out.flush()).map_err(|error| {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ => Failure::Data(format!("cannot write to standard output: {error}")),
        }
    })
}

pub fn note(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// Standard error, for warnings that name the library's methods. Each comes in one write.
struct Warnings;

impl Write for Warnings {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        io::stderr()
            .write_all(with_flags(&String::from_utf8_lossy(line)).as_bytes())
            .map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

pub fn show_warnings() {
    let logger =
        tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_writer(|| Warnings);
    logger.without_time().with_target(false).log_internal_errors(false).init();
}

/// A bar, or a spinner if the total is unknown. It shows only on a terminal.
pub fn progress(doing: &'static str, total: Option<u64>) -> ProgressBar {
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    restart(&bar, doing, total);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

pub fn restart(bar: &ProgressBar, doing: &'static str, total: Option<u64>) {
    let template = match total {
        Some(_) => "{msg} {wide_bar} {human_pos}/{human_len}, {eta} left",
        None => "{spinner} {msg} ({elapsed})",
    };
    bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
    bar.set_length(total.unwrap_or(0));
    bar.set_message(doing);
    bar.reset();
}

/// Reports the bytes that are done: as a bar on a terminal, and elsewhere, if `logs`, as a line every
/// few seconds. It shows nothing until there is work.
pub fn byte_progress(doing: &'static str, logs: bool) -> impl Fn(u64, u64) + Send + Sync {
    const PAUSE: Duration = Duration::from_secs(5);
    let (bar, last_line) = (OnceLock::new(), Mutex::new(None::<Instant>));
    move |done, total| {
        if total == 0 {
            return;
        }
        let bar: &ProgressBar = bar.get_or_init(|| {
            let style = ProgressStyle::with_template(
                "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left",
            );
            progress(doing, Some(total)).with_style(style.expect("the template is valid"))
        });
        bar.set_position(done);
        if done == total {
            bar.finish_and_clear();
        }
        let mut last_line = last_line.lock().unwrap_or_else(PoisonError::into_inner);
        if logs
            && !io::stderr().is_terminal()
            && (done == total || last_line.is_none_or(|last| last.elapsed() >= PAUSE))
        {
            let (percent, megabytes) = (100.0 * done as f64 / total as f64, total as f64 / 1e6);
            note(format_args!("{doing}: {percent:.0}% of {megabytes:.1} MB"));
            *last_line = Some(Instant::now());
        }
    }
}
