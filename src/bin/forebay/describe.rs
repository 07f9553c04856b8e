//! `forebay describe`

use super::failure::{Outcome, with_flags};
use super::output;
use super::source::Images;
use clap::Args;
use futures::executor::block_on;

#[derive(Args)]
pub struct Describe {
    /// Print it as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    images: Images,
}

impl Describe {
    pub fn run(self) -> Outcome {
        let mut description = block_on(self.images.records().describe())?;
        description.warnings.iter_mut().for_each(|warning| *warning = with_flags(warning));
        match self.json {
            true => output::line(serde_json::to_string(&description).expect("it is plain data")),
            false => output::line(description),
        }
    }
}
