//! Token batches of 32 with three tasks, from the dataset folder that the baseline writes.

use crate::{Times, pace};
use forebay::tokens::{Sequence, Tasks, TokenBatch, Vocabulary};
use forebay::{Dataset, Records, Result};
use std::path::Path;

const BATCH: usize = 32;
const TASKS: [&str; 3] = ["task_0", "task_1", "task_2"];

pub fn run(folder: &Path) -> Result<Times> {
    let vocabulary = Vocabulary::new((0..25_426).map(|id| (id.to_string(), id)))?.pad_token("0");
    let collator =
        TokenBatch::new(&vocabulary)?.tasks(TASKS.into_iter().fold(Tasks::new(), Tasks::integer));
    let records = Records::open(folder.join("cells")).blocking()?;
    let owned = records.clone().subset(0..1024).par_map(|record, _| {
        let sequence = Sequence::new(record.get::<Vec<i64>>("input_ids")?);
        TASKS
            .into_iter()
            .try_fold(sequence, |sequence, task| Ok(sequence.label(task, record.get::<i64>(task)?)))
    });
    let in_memory = Dataset::from_vec(owned.blocking().collect::<Result<_>>()?);
    let time = |(name, samples, threads): (&str, Dataset<Sequence>, _)| {
        let batches =
            samples.shuffle(0).repeat().batch(BATCH).collate(collator.clone()).threads(threads);
        Ok((name.to_owned(), pace(batches.blocking(), 100)?))
    };
    [("collation", in_memory, 1), ("from the folder", records.sequences("input_ids"), 2)]
        .into_iter()
        .map(time)
        .collect()
}
