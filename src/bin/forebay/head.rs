//! `forebay head`

use crate::failure::Outcome;
use crate::output;
use crate::source::SourceArgs;
use clap::Args;

#[derive(Args)]
pub struct Head {
    /// How many records to print
    #[arg(short, value_name = "N", default_value_t = 10)]
    n: u64,
    /// Print only these fields
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    #[command(flatten)]
    place: SourceArgs,
}

impl Head {
    pub fn run(self) -> Outcome {
        let records = match self.columns {
            Some(columns) => self.place.records().columns(columns),
            None => self.place.records(),
        };
        let records = records.blocking()?;
        let count = self.n.min(records.samples());
        for line in records
            .subset(0..count)
            .par_map(|record, _| record.to_json())
            .blocking()
            .take(count as usize)
        {
            output::line(line?)?;
        }
        Ok(())
    }
}
