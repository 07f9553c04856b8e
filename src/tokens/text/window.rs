//! A window's documents, laid on the tape. Stored checkpoints depend on every choice made here.

use super::count::pieces;
use super::encode::Encoded;
use crate::plan::{Permutation, best_fit};
use crate::record::Tokens;
use crate::rng::Key;
use crate::tokens::sequence::Sequence;
use std::ops::Range;

/// A document, or for best fit a piece of one.
struct Placed {
    place: u64,
    chunk: usize,
    /// Among its chunk's ids.
    tokens: Range<usize>,
    document_end: usize,
}

pub(super) struct Window {
    /// The ids, as the workers left them.
    chunks: Vec<Tokens>,
    /// In the order of their places.
    placed: Vec<Placed>,
    pub places: Range<u64>,
}

fn shuffled(documents: Vec<Placed>, key: Option<Key>) -> impl Iterator<Item = Placed> {
    let order = key.map(|key| Permutation::new(documents.len() as u64, key));
    (0..documents.len()).map(move |position| {
        let document = &documents
            [order.as_ref().map_or(position, |order| order.get(position as u64) as usize)];
        Placed { tokens: document.tokens.clone(), ..*document }
    })
}

impl Window {
    /// `blocks` has each block's chunks, and the first lies at the place `start`. With `fitted`, each
    /// block is packed by best fit into rows of that width.
    pub fn new(
        blocks: Vec<Vec<Encoded>>,
        start: u64,
        fitted: Option<u64>,
        key: Option<Key>,
    ) -> Self {
        let mut window = Self { chunks: vec![], placed: vec![], places: start..start };
        let mut documents = Vec::new();
        for chunks in blocks {
            for Encoded { ids, documents: counted, .. } in chunks {
                let (chunk, mut end) = (window.chunks.len(), 0);
                for document in counted {
                    let tokens = end..end + document.tokens;
                    end = tokens.end;
                    documents.push(Placed { place: 0, chunk, tokens, document_end: end });
                }
                window.chunks.push(ids);
            }
            if let Some(width) = fitted {
                let key = key.map(|key| key.with(!window.places.end));
                window.fit(shuffled(std::mem::take(&mut documents), key), width);
            }
        }
        for document in shuffled(documents, key) {
            let place = window.places.end;
            window.places.end += document.tokens.len() as u64;
            window.placed.push(Placed { place, ..document });
        }
        window
    }

    /// The order of the documents decides only among pieces of one length, and so not how many rows
    /// there are.
    fn fit(&mut self, documents: impl Iterator<Item = Placed>, width: u64) {
        let cut = |Placed { chunk, tokens, document_end, .. }| {
            pieces(tokens.len(), width).map(move |(offset, len)| {
                let start = tokens.start + offset;
                Placed { place: 0, chunk, tokens: start..start + len as usize, document_end }
            })
        };
        let pieces: Vec<_> = documents.flat_map(cut).collect();
        let lengths = pieces.iter().map(|piece| piece.tokens.len() as u64).zip(0..).collect();
        self.places.end = best_fit(lengths, width, self.places.end, &mut |[place, number]| {
            let piece = &pieces[number as usize];
            self.placed.push(Placed { place, tokens: piece.tokens.clone(), ..*piece });
        });
    }

    /// The parts of documents that lie in `places`.
    pub fn segments(&self, places: &Range<u64>) -> impl Iterator<Item = Sequence> {
        let first =
            self.placed.partition_point(|placed| placed.place <= places.start).saturating_sub(1);
        self.placed[first..].iter().take_while(|placed| placed.place < places.end).map(|placed| {
            let Placed { place, chunk, ref tokens, document_end } = *placed;
            let mut segment = Sequence::new(self.chunks[chunk].slice(tokens.start..document_end));
            let end = (places.end - place).min(tokens.len() as u64);
            segment.cut(places.start.saturating_sub(place) as usize..end as usize);
            segment
        })
    }
}
