//! Padded batches of speech, from a folder of WAV or FLAC files with or without transcripts beside
//! them. forebay knows nothing of audio: symphonia decodes it in a map.
//!
//!     cargo run --release --example speech [FOLDER]

use forebay::bytes::Bytes;
use forebay::{Array, Error, PadBatch, Padded, Records, Result, Stack, struct_batch};
use symphonia::core::formats::TrackType;
use symphonia::core::io::MediaSourceStream;

struct Clip {
    samples: Vec<f32>,
    rate: u32,
    text: String,
}

struct Clips {
    samples: Padded,
    rate: Array<i64>,
    text: Vec<String>,
}

/// The mean of a file's channels, and its samples a second.
fn decode(file: Bytes) -> Result<(Vec<f32>, u32), Box<dyn std::error::Error + Send + Sync>> {
    let stream = MediaSourceStream::new(Box::new(std::io::Cursor::new(file)), Default::default());
    let probe = symphonia::default::get_probe();
    let mut format =
        probe.probe(&Default::default(), stream, Default::default(), Default::default())?;
    let track = format.default_track(TrackType::Audio).ok_or("it has no audio")?.clone();
    let codec =
        track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or("it has no audio")?;
    let mut decoder =
        symphonia::default::get_codecs().make_audio_decoder(codec, &Default::default())?;

    let (mut samples, mut frames) = (Vec::new(), Vec::<f32>::new());
    while let Some(packet) = format.next_packet()? {
        let audio = decoder.decode(&packet)?;
        audio.copy_to_vec_interleaved(&mut frames);
        let frames = frames.chunks_exact(audio.spec().channels().count());
        samples.extend(frames.map(|frame| frame.iter().sum::<f32>() / frame.len() as f32));
    }
    match track.num_frames.is_some_and(|stated| stated > samples.len() as u64) {
        true => Err("it is truncated".into()),
        false => Ok((samples, codec.sample_rate.ok_or("it states no rate")?)),
    }
}

fn main() -> Result<()> {
    let generated = tempfile::tempdir()?;
    let folder = std::env::args().nth(1).map_or_else(|| tones(generated.path()), Ok)?;

    // LibriSpeech has a file for each chapter's transcripts, which is the partner of no recording.
    let clips =
        Records::open(folder).format("files").skip_unpaired().blocking()?.par_map(|record, _| {
            let (samples, rate) = decode(record.get("audio")?).map_err(Error::corrupt)?;
            Ok(Clip {
                samples,
                rate,
                text: record.get::<Option<String>>("txt")?.unwrap_or_default(),
            })
        });
    let collator =
        struct_batch!(Clip => Clips { samples: PadBatch::new(), rate: Stack, text: Stack });
    let size = clips.samples().min(4) as usize;

    for batch in clips.shuffle(42).batch(size).collate(collator).blocking().take(10) {
        let Clips { samples: Padded { values, lengths, .. }, rate, text } = batch?.into_inner();
        let (shape, lengths, rates) = (values.shape(), lengths.as_slice(), rate.as_slice());
        println!(
            "samples {shape:?}, lengths {lengths:?}, rates {rates:?}, first {:?}",
            text[0].trim()
        );
    }
    Ok(())
}

/// Writes tones of different lengths as 16-bit WAV files, each with a transcript.
fn tones(folder: &std::path::Path) -> Result<String> {
    for number in 0..16 {
        let (hertz, len) = (220 + 20 * number, 4000 + 500 * number);
        let phase = |n: u32| (n * hertz) as f32 * std::f32::consts::TAU / 16_000.0;
        let samples = (0..len).flat_map(|n| ((phase(n).sin() * 20_000.0) as i16).to_le_bytes());
        let word = u32::to_le_bytes;
        let (riff, data) = ([*b"RIFF", word(36 + 2 * len), *b"WAVE"], [*b"data", word(2 * len)]);
        let format = [*b"fmt ", word(16), [1, 0, 1, 0], word(16_000), word(32_000), [2, 0, 16, 0]];
        let header = [&riff[..], &format, &data].concat().into_flattened();
        std::fs::write(
            folder.join(format!("{number}.wav")),
            Vec::from_iter(header.into_iter().chain(samples)),
        )?;
        std::fs::write(folder.join(format!("{number}.txt")), format!("a tone of {hertz} hertz"))?;
    }
    Ok(folder.display().to_string())
}
