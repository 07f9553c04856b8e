//! Synthetic priors, forebay's and Python's.

use crate::args::{Args, Function, choices, invalid, native, natives, parsers, with};
use crate::error::{Outcome, unknown};
use crate::interpreter::lock;
use crate::row::seed;
use crate::value::{Value, fields};
use forebay::prior::*;
use forebay::{Array, Result};
use pyo3::prelude::*;
use std::sync::{Arc, Mutex};

natives!(Split);

choices! {
    Activation { "tanh" => Tanh, "identity" => Identity, "relu" => Relu }
    Target { "rank" => Rank, "value" => Value, "median" => Median, "regression" => Regression }
}

/// Any prior.
#[derive(Clone)]
struct Shared(Arc<dyn Prior>);

impl Prior for Shared {
    fn generate(&self, request: &mut Request) -> Result<Table> {
        self.0.generate(request)
    }

    fn name(&self) -> String {
        self.0.name()
    }

    fn settings(&self) -> String {
        self.0.settings()
    }

    fn check(&self, group_size: usize) -> Result<()> {
        self.0.check(group_size)
    }
}

/// A request that Python draws from. Its generators go on from where Python has left them.
type Lent = Arc<Mutex<Request>>;

fn python_prior(function: Function) -> impl Prior {
    move |request: &mut Request| {
        let lent: Lent = Arc::new(Mutex::new(request.clone()));
        let table = function.ask(vec![Value::native("Request", lent.clone())]);
        *request = lock(&lent).clone();
        table
    }
}

parsers! {
    Hyper: |value| f64::parse(value).map(Self::Fixed).or_else(|_| native(value, "a number or a `Hyper`"));
    Shared: |value| match Function::parse(value) {
        Ok(function) => {
            let name = value.getattr("__name__").or_else(|_| value.get_type().name().map(Bound::into_any))?;
            Ok(Self(Arc::new(python_prior(function).named(name.to_string()))))
        }
        Err(_) => native(value, "a prior or a function"),
    };
    Table: |value| {
        let args = Args::new(value.getattr("__dict__").map_err(|_| crate::args::is_not(value, "a `Table`"))?.cast_into()?);
        let flat = |name| args.get::<Option<Array<f32>>>(name).map(|array| array.map(Array::into_vec));
        let (x, y) = (args.get::<Array<f32>>("x")?, args.get::<Array<f32>>("y")?.into_vec());
        if !matches!(x.shape(), &[rows, _] if rows == y.len()) {
            return Err(invalid(format!("a table's `x` is {:?}, not [{}, features]", x.shape(), y.len())));
        }
        let mut table = Self::from_rows(x.into_vec(), y).map_err(invalid)?;
        (table.target_y, table.style, table.split) = (flat("target_y")?, flat("style")?, args.get("split")?);
        table.extras = Vec::parse(&args.object("extras")?.call_method0("items")?)?.into_iter().collect();
        Ok(table)
    };
}

fn request(name: &str, args: &Args) -> Outcome<Value> {
    let lent: Lent = args.own()?;
    if name == "ask" {
        let (prior, features): (Shared, usize) = (args.get("prior")?, args.get("features")?);
        let table = args.py().detach(|| lock(&lent).ask(&prior, features))?;
        let rows = table.y.len();
        let by_rows =
            (0..rows).flat_map(|row| table.columns[row..].iter().step_by(rows).copied()).collect();
        let (x, flat) = (Array::from_vec(&[rows, features], by_rows)?, Array::<f32>::from);
        return Ok(
            fields!("Table", table => split, extras; x: x, y: flat(table.y), target_y: table.target_y.map(flat), style: table.style.map(flat)),
        );
    }
    let wanted: Option<String> = args.get("name")?;
    let mut request = lock(&lent);
    Ok(match name {
        "rows" => request.rows().into(),
        "features" => request.features().into(),
        "split" => request.split().into(),
        "epoch" => request.epoch().into(),
        "group_size" => request.group_size().into(),
        "column" => request.column().into(),
        "hyperparameter" => request.hyperparameter(&wanted.unwrap_or_default())?.into(),
        "seed" => seed(request.rng()),
        "group_seed" => seed(request.group_rng()),
        _ => return unknown(name),
    })
}

fn hyper(args: &Args) -> Outcome<Hyper> {
    let numbers: Vec<f64> = args.get("numbers")?;
    Ok(match (args.get::<String>("kind")?.as_str(), &numbers[..]) {
        ("uniform", &[low, high]) => Hyper::Uniform(low, high),
        ("log_uniform", &[low, high]) => Hyper::LogUniform(low, high),
        ("count", &[max_shape, max_mean, min]) => Hyper::Count(max_shape, max_mean, min),
        ("scale", &[low, high]) => Hyper::Scale(low, high),
        ("share", &[max, low, high]) => Hyper::Share(max, low, high),
        ("choice", _) => Hyper::Choice(numbers),
        (kind, _) => return unknown(kind),
    })
}

fn bag(args: &Args) -> Outcome<Bag> {
    let priors =
        args.get::<Vec<Shared>>("priors")?.into_iter().map(|prior| Box::new(prior) as _).collect();
    match (
        args.get::<Option<Vec<Hyper>>>("logits")?,
        args.get::<Option<Vec<f64>>>("probabilities")?,
    ) {
        (Some(logits), None) => Ok(Bag::with_logits(priors, logits)),
        (None, Some(probabilities)) => Ok(Bag::with_probabilities(priors, probabilities)),
        _ => Err(invalid("a bag needs either `logits` or `probabilities`").into()),
    }
}

pub fn prior(name: &str, args: &Args) -> Outcome<Value> {
    fn shared(prior: impl Prior) -> Value {
        Value::handle(Shared(Arc::new(prior)))
    }
    Ok(match name {
        "Hyper" => Value::handle(hyper(args)?),
        "Split" => Value::handle(match args.get("exponent")? {
            Some(exponent) => Split::weighted(args.get("positions")?, exponent),
            None => Split::uniform(args.get("positions")?),
        }),
        "Gp" => {
            let gp = if args.is_on("tabpfn")? { Gp::tabpfn() } else { Gp::new() };
            shared(
                with!(args, gp; variance as Hyper, lengthscale as Hyper, noise as Hyper, normal_inputs?, noiseless_targets?),
            )
        }
        "Mlp" => shared(
            with!(args, Mlp::new(); layers as Hyper, width as Hyper, init_std as Hyper, sparsity as Hyper,
            hidden_noise as Hyper, output_noise as Hyper, activation),
        ),
        "Scm" => shared(
            with!(args, Scm::new(); layers as Hyper, width as Hyper, causes as Hyper, dropout as Hyper, noise_std as Hyper,
            init_std as Hyper, activations, causal, blocks, window, sorted, last_unit, unit_noise),
        ),
        "Classification" => shared(
            with!(args, Classification::new(args.get::<Shared>("prior")?); max_classes, categorical, ordered,
            target, standardize_by_context?),
        ),
        "Bag" => shared(with!(args, bag(args)?; group_size)),
        "tabpfn" => shared(with!(args, Bag::tabpfn(); group_size)),
        "Named" => shared(args.get::<Shared>("prior")?.named(args.get::<String>("name")?)),
        "loader" => {
            let loader = with!(args, PriorLoader::new(args.get::<Shared>("prior")?); rows, rows_between, features, batch, batch_per_rank,
                dynamic_batch, steps_per_epoch, split, seed);
            let named: Vec<(String, Hyper)> = args.get("hyperparameters")?;
            let loader = named
                .into_iter()
                .fold(loader, |loader, (name, value)| loader.hyperparameter(name, value));
            Value::handle(loader.build()?.map_batches(|tables| Ok(Value::from(tables))))
        }
        _ => request(name, args)?,
    })
}
