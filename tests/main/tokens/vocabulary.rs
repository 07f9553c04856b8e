//! Vocabularies. The real-data tests have those that Python writes.

use crate::support::{assert_error, rng};
use forebay::ErrorKind;
use forebay::rand::RngExt;
use forebay::tokens::Vocabulary;

/// `{"<pad>": 0, "a": int16(258), "b": int16(3)}`, as NumPy 1 writes it in protocol 2.
const PICKLE: &[u8] = b"\x80\x02}q\x00(X\x05\0\0\0<pad>K\x00X\x01\0\0\0acnumpy.core.multiarray\nscalar\nq\x01\
    cnumpy\ndtype\nX\x02\0\0\0i2\x89\x88\x87Rq\x02(K\x03X\x01\0\0\0<NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\
    c_codecs\nencode\nq\x03X\x02\0\0\0\x02\x01X\x06\0\0\0latin1q\x04\x86R\x86R\
    X\x01\0\0\0bh\x01h\x02h\x03X\x02\0\0\0\x03\x00h\x04\x86R\x86Ru.";

#[test]
fn json_comes_in_three_forms() {
    for (json, pad) in [
        ("\u{feff}{\"<pad>\": 0, \"model\": 5, \"a\": 1}", 0),
        (
            r#"{"model": {"vocab": {"a": 1}}, "added_tokens": [{"id": 7, "content": "</s>"}], "padding": {"pad_token": "</s>"}}"#,
            7,
        ),
        (r#"{"model": {"vocab": [["x", -1.5], ["a", 0], ["[PAD]", 0]]}, "padding": null}"#, 2),
    ] {
        let vocabulary = Vocabulary::from_bytes(json.as_bytes()).unwrap();
        assert_eq!((vocabulary.id("a"), vocabulary.pad_id().unwrap()), (Some(1), pad));
    }
    let bare = Vocabulary::from_bytes(br#"{"a": 4}"#).unwrap();
    assert_error(&bare.pad_id().unwrap_err(), ErrorKind::Config, &["no pad token <pad> or [PAD]"]);
    assert_eq!(bare.pad_token("a").pad_id().unwrap(), 4);
}

#[test]
fn numpy_scalars_are_read_in_either_byte_order() {
    let big: Vec<_> = PICKLE
        .iter()
        .enumerate()
        .map(|(n, &byte)| if PICKLE[n..].starts_with(b"<N") { b'>' } else { byte })
        .collect();
    for (pickle, ids) in [(PICKLE, [0, 258, 3]), (&big, [0, 513, 768])] {
        let vocabulary = Vocabulary::from_bytes(pickle).unwrap();
        assert_eq!(["<pad>", "a", "b"].map(|token| vocabulary.id(token).unwrap()), ids);
    }
}

#[test]
fn other_callables_and_excess_are_refused() {
    let pickle = |parts: &[&[u8]]| [b"\x80\x04", &parts.concat()[..]].concat();
    let long = [&b"X\0\0\x10\0"[..], &[b'a'; 1 << 20], b"\x94K\x01"].concat();
    for (bytes, message) in [
        (
            pickle(&[b"cos\nsystem\nX\x04\0\0\0true\x85R."]),
            "the callable \"os.system\", which is refused",
        ),
        (pickle(&[b"\x8c\x08builtins\x8c\x04eval\x93"]), "\"builtins.eval\""),
        (pickle(&[b"(ios\nsystem\n"]), "\"os.system\""),
        (pickle(&[b"]."]), "more than a dictionary"),
        (pickle(&[b"N", &[0x85; 17]]), "deeper than the limit of 16"),
        (pickle(&[&[b'('; 17]]), "deeper than the limit of 16"),
        (pickle(&[b"}\x8c\x01a}s."]), "nests one dictionary"),
        (pickle(&[b"}(", &long, &b"h\x00K\x01".repeat(300), b"u."]), "256 MiB of text"),
        (pickle(&[b"\x8e\xff\xff\xff\xff\xff\xff\xff\xff"]), "truncated"),
        (pickle(&[b"}\x8c\x01aJ\xff\xff\xff\xffs."]), "\"a\" has the negative id -1"),
        (b"\x80\x06}.".into(), "protocol is 6"),
        (b"(dp0\n.".into(), "nor a pickle of protocol 2 to 5"),
        (br#"{"a": 1.5}"#.into(), "neither a JSON object"),
    ] {
        assert_error(&Vocabulary::from_bytes(&bytes).unwrap_err(), ErrorKind::Corrupt, &[message]);
    }
}

#[test]
fn a_cut_pickle_is_an_error_and_a_changed_one_no_panic() {
    assert!((0..PICKLE.len()).all(|len| Vocabulary::from_bytes(&PICKLE[..len]).is_err()));
    let (rng, mut refused) = (&mut rng(0), 0);
    for _ in 0..5000 {
        let mut bytes = PICKLE.to_vec();
        (0..2).for_each(|_| {
            bytes[rng.random_range(0..PICKLE.len())] = PICKLE[rng.random_range(0..PICKLE.len())]
        });
        refused += usize::from(Vocabulary::from_bytes(&bytes).is_err());
    }
    assert!(refused > 4000);
}
