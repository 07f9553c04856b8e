//! Trains a small GPT on raw text, one byte to a token, and goes on from its saved state if it is killed.
//!
//!     cargo run --release --example gpt -- TEXT STATE.safetensors [STEPS]

use candle_core::backprop::GradStore;
use candle_core::{D, DType, Device, Result, Tensor, Var};
use candle_nn::{loss, ops};
use forebay::rand::rngs::Xoshiro256PlusPlus;
use forebay::rand::{RngExt, SeedableRng};
use forebay::tokens::{Packing, TokenBatch, Tokenize};
use forebay::{Checkpoint, Records};
use forebay_candle::Candle;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

const END_TOKEN: u32 = 256;
const VOCABULARY: usize = 257;
const LENGTH: usize = 64;
const WIDTH: usize = 64;
const HEADS: usize = 4;
const LAYERS: usize = 2;
const SAVE_EVERY: u64 = 5;

struct Bytes;

impl Tokenize for Bytes {
    fn encode(&self, text: &str, ids: &mut Vec<u32>) -> forebay::Result<()> {
        ids.extend(text.bytes().map(u32::from));
        Ok(())
    }

    fn fingerprint(&self) -> u64 {
        1
    }
}

/// Each weight with Adam's two moments. candle's own optimiser cannot be saved.
struct Gpt(BTreeMap<String, [Var; 3]>);

fn rms_norm(x: &Tensor) -> Result<Tensor> {
    x.broadcast_div(&(x.sqr()?.mean_keepdim(D::Minus1)? + 1e-5)?.sqrt()?)
}

impl Gpt {
    fn new(device: &Device) -> Result<Self> {
        let mut shapes = vec![
            ("tokens".to_owned(), VOCABULARY, WIDTH),
            ("positions".to_owned(), LENGTH, WIDTH),
            ("head".to_owned(), WIDTH, VOCABULARY),
        ];
        for layer in 0..LAYERS {
            let parts = [("qkv", 1, 3), ("out", 1, 1), ("up", 1, 4), ("down", 4, 1)];
            shapes.extend(
                parts.map(|(name, i, o)| (format!("{layer}.{name}"), i * WIDTH, o * WIDTH)),
            );
        }
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let weights = shapes.into_iter().map(|(name, rows, columns)| {
            let values = (0..rows * columns).map(|_| rng.random_range(-0.04f32..0.04)).collect();
            let zeros = || Var::zeros((rows, columns), DType::F32, device);
            Ok((name, [Var::from_vec(values, (rows, columns), device)?, zeros()?, zeros()?]))
        });
        weights.collect::<Result<_>>().map(Self)
    }

    /// The logits of the next token, of shape `[batch * LENGTH, VOCABULARY]`.
    fn forward(&self, ids: &Tensor, positions: &Tensor) -> Result<Tensor> {
        let weight = |name: &str| self.0[name][0].as_tensor();
        let embed = |name, ids: &Tensor| weight(name).index_select(&ids.flatten_all()?, 0);
        let mut x = (embed("tokens", ids)? + embed("positions", positions)?)?;
        let future = ((Tensor::tril2(LENGTH, DType::F32, x.device())? - 1.0)? * 1e9)?;
        for layer in 0..LAYERS {
            let linear = |name, x: &Tensor| x.matmul(weight(&format!("{layer}.{name}")));
            let qkv =
                linear("qkv", &rms_norm(&x)?)?.reshape(((), LENGTH, 3, HEADS, WIDTH / HEADS))?;
            let part = |part| qkv.get_on_dim(2, part)?.transpose(1, 2)?.contiguous();
            let scores = (part(0)?.matmul(&part(1)?.t()?)? / ((WIDTH / HEADS) as f64).sqrt())?;
            let mixed =
                ops::softmax(&scores.broadcast_add(&future)?, D::Minus1)?.matmul(&part(2)?)?;
            x = (&x + linear("out", &mixed.transpose(1, 2)?.reshape(((), WIDTH))?)?)?;
            x = (&x + linear("down", &linear("up", &rms_norm(&x)?)?.relu()?)?)?;
        }
        rms_norm(&x)?.matmul(weight("head"))
    }

    fn adam(&self, gradients: &GradStore, step: u64) -> Result<()> {
        let unbiased = |beta: f64| 1.0 - beta.powf(step as f64 + 1.0);
        for [weight, mean, square] in self.0.values() {
            let gradient = gradients.get(weight).expect("every weight is used");
            mean.set(&((mean.as_tensor() * 0.9)? + (gradient * 0.1)?)?)?;
            square.set(&((square.as_tensor() * 0.99)? + (gradient.sqr()? * 0.01)?)?)?;
            let spread = ((square.as_tensor() / unbiased(0.99))?.sqrt()? + 1e-8)?;
            weight.set(&weight.sub(&(mean.div(&spread)? * (3e-3 / unbiased(0.9)))?)?)?;
        }
        Ok(())
    }

    fn state(&self) -> impl Iterator<Item = (String, &Var)> {
        self.0
            .iter()
            .flat_map(|(name, vars)| (0..3).map(move |i| (format!("{name}.{i}"), &vars[i])))
    }

    /// The weights and the loader's place are saved together, or not at all.
    fn save(&self, file: &Path, checkpoint: &Checkpoint) -> Result<()> {
        let mut tensors: HashMap<_, _> =
            self.state().map(|(name, var)| (name, var.detach())).collect();
        tensors
            .insert("loader".into(), Tensor::new(checkpoint.to_string().as_bytes(), &Device::Cpu)?);
        let unfinished = file.with_extension("unfinished");
        candle_core::safetensors::save(&tensors, &unfinished)?;
        Ok(std::fs::rename(unfinished, file)?)
    }

    fn load(&self, file: &Path, device: &Device) -> Result<Checkpoint> {
        let tensors = candle_core::safetensors::load(file, device)?;
        self.state().try_for_each(|(name, var)| var.set(&tensors[&name]))?;
        let text = String::from_utf8(tensors["loader"].to_vec1()?)?;
        text.parse().map_err(candle_core::Error::wrap)
    }
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (text, file, steps) = match &arguments[..] {
        [text, file] => (text, Path::new(file), 300),
        [text, file, steps] => (text, Path::new(file), steps.parse()?),
        _ => return Err("usage: gpt TEXT STATE.safetensors [STEPS]".into()),
    };
    let device = if cfg!(feature = "cuda") { forebay_candle::cuda(0)? } else { Device::Cpu };
    let model = Gpt::new(&device)?;
    let checkpoint = file.exists().then(|| model.load(file, &device)).transpose()?;

    let corpus = Records::open(text).format("text").text(Bytes).end_token(END_TOKEN);
    let batches = (corpus.packing(Packing::Split(LENGTH as u32)).blocking()?)
        .shuffle(42)
        .repeat()
        .batch(8)
        .collate(TokenBatch::with_pad_id(0).shifted_labels())
        .resume(checkpoint)
        .prefetch_to(Candle::new(&device), 2);

    for batch in batches.blocking() {
        let batch = batch?;
        if batch.step() >= steps {
            break;
        }
        // A token with nothing to predict has the label -100.
        let labels = batch.token_labels.as_ref().expect("the labels are shifted").flatten_all()?;
        let counted = labels.ge(0i64)?.to_dtype(DType::F32)?.unsqueeze(1)?;
        let logits = model.forward(&batch.input_ids, &batch.position_ids)?;
        let scores = ops::log_softmax(&logits, 1)?.broadcast_mul(&counted)?;
        let loss = loss::nll(&scores, &labels.maximum(0i64)?)?.div(&counted.mean_all()?)?;
        model.adam(&loss.backward()?, batch.step())?;

        let (loss, sum) =
            (loss.to_scalar::<f32>()?, batch.input_ids.sum_all()?.to_scalar::<i64>()?);
        println!("step {}: loss {loss:.5}, on tokens that sum to {sum}", batch.step());
        if batch.checkpoint().step() % SAVE_EVERY == 0 {
            model.save(file, batch.checkpoint())?;
        }
    }
    Ok(())
}
