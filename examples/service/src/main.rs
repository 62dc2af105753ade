//! Loads a classifier once. For each safetensors file named on standard input, prints its images' classes.

use opwright::{HostTensor, Model, OpTable, Options};
use std::error::Error;
use std::{env, io, thread};

include!(concat!(env!("OUT_DIR"), "/ops.rs"));

const WORKERS: usize = 2;

fn main() -> Result<(), Box<dyn Error>> {
    let archive = env::args_os().nth(1).ok_or("usage: service MODEL.pt2")?;
    let model = load(archive).map_err(|error| error.to_string())?;
    thread::scope(|scope| {
        for _ in 0..WORKERS {
            scope.spawn(|| serve(&model));
        }
    });
    Ok(())
}

fn load(archive: impl AsRef<std::path::Path>) -> opwright::Result<Model> {
    let ops = OpTable::new(OPS);
    let program = opwright::open_with(archive, &ops)?;
    let runtime = opwright::start_with(Options::default(), ops)?;
    Ok(program.load(&runtime)?)
}

fn serve(model: &Model) {
    while let Some(request) = next_request() {
        match classify(model, &request) {
            Ok(classes) => println!("{request}: {classes:?}"),
            Err(error) => eprintln!("{error}"),
        }
    }
}

fn next_request() -> Option<String> {
    io::stdin().lines().next()?.ok()
}

fn classify(model: &Model, request: &str) -> Result<Vec<usize>, Box<dyn Error>> {
    let outputs = model.run(opwright::read_tensors(request)?)?;
    let scores: HostTensor = outputs.into_iter().flatten().next().ok_or("no output")?;
    let classes = scores.sizes().last().map_or(1, |&size| size as usize);
    let best = |row: &[f32]| (0..classes).max_by(|&a, &b| row[a].total_cmp(&row[b]));
    Ok(scores.as_slice()?.chunks(classes).filter_map(best).collect())
}
