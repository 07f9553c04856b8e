//! `forebay head`

use super::failure::Outcome;
use super::output;
use super::source::{SourceArgs, with};
use clap::Args;
use forebay::Records;

#[derive(Args)]
pub struct Head {
    /// How many records to print
    #[arg(short, value_name = "N", default_value_t = 10)]
    n: u64,
    /// Print only these fields
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// Print these numeric columns as one array, `features`
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    features: Option<Vec<String>>,
    /// Print all the columns but these as one array, `features`
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "features")]
    features_except: Option<Vec<String>>,
    #[command(flatten)]
    place: SourceArgs,
}

impl Head {
    pub fn run(self) -> Outcome {
        let records = with(self.place.records(), self.columns, Records::columns);
        let records = with(records, self.features, Records::features);
        let records = with(records, self.features_except, Records::features_except).blocking()?;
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
