//! The `forebay` command, a thin user of the library's public API.

mod bench;
mod contact_sheet;
mod describe;
mod failure;
mod head;
mod index;
mod output;
mod preview;
mod scan;
mod source;
mod text;
mod tokenize;
mod trace;
mod usage;
mod workload;

use clap::Parser;
use failure::Failure;
use std::ffi::OsString;
use std::process::ExitCode;

/// Inspects, checks and measures datasets as the forebay library loads them.
///
/// Exit status: 0 done, 1 bad data or failed I/O, 2 bad usage.
#[derive(Parser)]
#[command(name = "forebay", version)]
enum Command {
    /// Measures throughput, and says where the time goes
    Bench(bench::Bench),
    /// Prints what each step holds, as a line of JSON a batch
    Trace(trace::Trace),
    /// Decodes everything, and prints a line for each bad sample
    Scan(scan::Scan),
    /// Says how the source is read: its files, splits, fields and classes
    Describe(describe::Describe),
    /// Prints the first records as lines of JSON
    Head(head::Head),
    /// Saves what opening the source needs: the list of files, the shards' indexes, and text's token index
    Index(index::Index),
    /// Draws a labelled contact sheet of one augmented batch
    Preview(preview::Preview),
    /// Tokenises text into Megatron's .bin and .idx
    Tokenize(tokenize::Tokenize),
}

fn main() -> ExitCode {
    ExitCode::from(run(std::env::args_os()))
}

/// Gives the exit status. The Python package compiles this file as a module, and calls this.
pub(crate) fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = Command::parse_from(arguments);
    output::show_warnings();
    let done = match command {
        Command::Bench(command) => command.run(),
        Command::Trace(command) => command.run(),
        Command::Scan(command) => command.run(),
        Command::Describe(command) => command.run(),
        Command::Head(command) => command.run(),
        Command::Index(command) => command.run(),
        Command::Preview(command) => command.run(),
        Command::Tokenize(command) => command.run(),
    };
    let (message, status) = match done {
        Ok(()) | Err(Failure::ClosedPipe) => return 0,
        Err(Failure::Data(message)) => (message, 1),
        Err(Failure::Usage(message)) => (message, 2),
    };
    output::note(format_args!("error: {message}"));
    status
}
