//! The padding collator.

use super::{collated, rows};
use crate::support::{all, assert_error};
use forebay::tokens::{Padding, Sequence, Side, TokenBatch, Vocabulary};
use forebay::{Dataset, ErrorKind, OnCorrupt};

type Rows = Vec<Vec<i64>>;

fn sequences(rows: &[&[i64]]) -> Dataset<Sequence> {
    rows.iter().map(|row| Sequence::new(row.to_vec())).collect()
}

#[test]
fn every_option_gives_what_transformers_does() {
    type Case<'a> = (Rows, &'a str, Option<usize>, &'a str, Option<&'a str>, Option<[Rows; 3]>);
    let (golden, side) = (include_str!("../../golden/padding.jsonl"), |name| {
        if name == "left" { Side::Left } else { Side::Right }
    });
    assert_eq!(golden.lines().count(), 108);
    for line in golden.lines() {
        let (tokens, padding, multiple, pad_side, cut, expected): Case =
            serde_json::from_str(line).unwrap();
        let padding = match padding {
            "longest" => Padding::Longest,
            "max_length" => Padding::Fixed(7),
            _ => Padding::None,
        };
        let collator = TokenBatch::with_pad_id(3)
            .padding(padding)
            .multiple_of(multiple.unwrap_or(1))
            .side(side(pad_side));
        let collator =
            cut.into_iter().fold(collator, |collator, cut| collator.truncate(2, side(cut)));
        let labeled = |row: Vec<i64>| {
            Sequence::new(row.clone())
                .token_labels(row.iter().map(|token| *token as u8 % 3).collect::<Vec<_>>())
        };
        let samples: Dataset<_> = tokens.into_iter().map(labeled).collect();
        let wide = collated(samples.clone(), collator.clone()).ok();
        let narrow = collated(samples, collator.dtype::<i32>()).ok();
        assert_eq!(
            wide.map(|b| [b.input_ids, b.attention_mask, b.token_labels.unwrap()]
                .each_ref()
                .map(rows)),
            expected,
            "{line}"
        );
        assert_eq!(
            narrow.map(|b| [b.input_ids, b.attention_mask, b.token_labels.unwrap()]
                .each_ref()
                .map(rows)),
            expected,
            "{line}"
        );
    }
}

#[test]
fn the_worked_examples_hold() {
    let (plain, two) = (TokenBatch::with_pad_id(0), || sequences(&[&[5, 6, 7], &[8]]));
    let batch = collated(two(), plain.clone().side(Side::Left).multiple_of(4)).unwrap();
    assert_eq!(
        (rows(&batch.input_ids), batch.token_labels),
        (vec![vec![0, 5, 6, 7], vec![0, 0, 0, 8]], None)
    );
    let genes = [
        Sequence::new(vec![5, 6, 7]).token_labels(vec![1, 0, 1]).id(70),
        Sequence::new(vec![8]).token_labels(vec![0]),
    ];
    let batch = collated(genes.into_iter().collect(), plain.clone()).unwrap();
    assert_eq!(
        (rows(&batch.token_labels.unwrap()), batch.row_ids.as_slice()),
        (vec![vec![1, 0, 1], vec![0, -100, -100]], &[70, 1][..])
    );
    assert_eq!(collated(sequences(&[&[], &[]]), plain).unwrap().input_ids.shape(), [2, 0]);
}

#[test]
fn bad_rows_are_named() {
    let (plain, vocabulary) = (
        TokenBatch::with_pad_id(0),
        Vocabulary::new([("[PAD]", 1), ("a", 0), ("b", 2), ("z", 9)]).unwrap(),
    );
    let known = TokenBatch::new(&vocabulary).unwrap();
    assert_eq!(
        collated(sequences(&[&[9, 0], &[]]), known.clone()).unwrap().input_ids.as_slice(),
        [9, 0, 1, 1]
    );
    for (second, collator, kind, message) in [
        (
            Sequence::new(vec![1; 4]),
            plain.clone().padding(Padding::Fixed(3)),
            ErrorKind::Config,
            "4 tokens, but the fixed length is 3",
        ),
        (
            Sequence::new(vec![1; 4]),
            plain.clone().padding(Padding::None),
            ErrorKind::Config,
            "sample 0 has 1",
        ),
        (
            Sequence::new(vec![2, 10]),
            known.clone(),
            ErrorKind::Corrupt,
            "token 1 is 10, which is outside the vocabulary of 4",
        ),
        (Sequence::new(vec![5, 9]), known.clone(), ErrorKind::Corrupt, "token 0 is 5"),
        (Sequence::new(vec![-1i8]), plain.clone(), ErrorKind::Corrupt, "is -1, which is negative"),
        (Sequence::new(vec![u64::MAX]), plain.clone(), ErrorKind::Corrupt, "too large for i64"),
        (
            Sequence::new(vec![1, 1]).token_labels(vec![0]),
            plain.clone().truncate(1, Side::Right),
            ErrorKind::Corrupt,
            "2 tokens, but 1 token labels",
        ),
    ] {
        let error =
            collated([Sequence::new(vec![2]), second].into_iter().collect(), collator).unwrap_err();
        assert_error(&error, kind, &["sample 1", message]);
    }
    assert_error(
        &collated(sequences(&[&[1 << 31]]), plain.clone().dtype::<i32>()).unwrap_err(),
        ErrorKind::Corrupt,
        &["i32"],
    );
    assert_error(
        &collated(sequences(&[&[1]]), plain.multiple_of(0)).unwrap_err(),
        ErrorKind::Config,
        &["multiple of 0"],
    );

    let replaced =
        sequences(&[&[2], &[77, 77]]).on_corrupt(OnCorrupt::ReplaceUpTo(1)).batch(2).collate(known);
    assert_eq!(all(replaced.blocking())[0].input_ids.as_slice(), [2, 2]);
}
