//! An archive is refused, or is resolved, loaded and walked, with no panic. Most mutations change
//! the JSON within the zip file, since the checksums would stop nearly all others.

#![no_main]

use opwright_ir::{Arg, HostTensor, OpDef, Param, ParamKind, Strategy};
use opwright_pt2::{Archive, Error, Program};
use opwright_runtime::backend::NoXla;
use opwright_runtime::{CompilePolicy, OpTable, Options, Runtime};
use serde_json::{Value, json};
use std::io::{Cursor, Read, Write};
use std::path::Path;
use std::sync::{Arc, LazyLock};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

/// ATen's ops by their schemas alone, since the registry takes long to build. Each gives `None`.
static OPS: LazyLock<OpTable> = LazyLock::new(|| {
    let ops = opwright_codegen::schema::aten().iter().map(|op| {
        let params = op.schema.args.iter().map(|arg| Param::new(&arg.name, ParamKind::Opaque));
        &*Box::leak(Box::new(OpDef {
            name: op.schema.name.to_string().leak(),
            source: "",
            replaces: false,
            params: params.collect::<Vec<_>>().leak(),
            autocast: [None; 2],
            rule: None,
            strategy: Strategy::Read(|_| Ok(vec![Arg::None])),
            fallback: None,
            mutates: &[],
            itemwise_writes: &[],
            returns: &[],
        }))
    });
    OpTable::new(&ops.collect::<Vec<_>>())
});

fn run(path: &Path, has_loop: bool) -> Result<(), Error> {
    let program = Program::new(Archive::open(path)?, &OPS)?;
    // Guards are checked only on sizes other than the example's.
    let inputs = |longer: i64| {
        let each = program.inputs().iter().filter_map(|input| {
            let mut sizes = input.example_sizes();
            sizes.iter_mut().take(1).for_each(|size| *size += longer);
            opwright_ir::element_count(&sizes).ok().filter(|&count| count < 1 << 16)?;
            Some((input.name().to_owned(), HostTensor::zeros(input.dtype(), &sizes).ok()?))
        });
        each.collect()
    };
    program.check_inputs(&inputs(2)).ok();
    let examples = inputs(0);
    // The interpreter would compute, at whatever sizes the archive names.
    let mut options = Options::default();
    options.compile = Some(CompilePolicy::Always);
    let runtime = Runtime::new(Arc::new(NoXla), OPS.clone(), options);
    let model = program.load(&Arc::new(runtime))?;
    // A loop whose condition is always true is a valid model.
    if has_loop { Ok(()) } else { model.run(examples).map(drop) }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let has_loop = String::from_utf8_lossy(bytes).contains("higher_order.while_loop");
    run(file.path(), has_loop).map_err(|error| error.to_string()).ok();
});

/// Each value within `value`, as a JSON pointer.
fn pointers(value: &Value, pointer: String, found: &mut Vec<String>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        if !["metadata", "device", "requires_grad", "kind"].contains(&&**key) {
            pointers(inner, format!("{pointer}/{key}"), found);
        }
    }
    for (index, inner) in value.as_array().into_iter().flatten().enumerate() {
        pointers(inner, format!("{pointer}/{index}"), found);
    }
    found.push(pointer);
}

fn mutate_json(text: &[u8], random: &mut fastrand::Rng) -> Option<Vec<u8>> {
    let (mut root, mut all) = (serde_json::from_slice::<Value>(text).ok()?, Vec::new());
    pointers(&root, String::new(), &mut all);
    let chosen = random.choice(&all)?;
    // A value from a place of the same name is likely to parse here too.
    let alike = all.iter().filter(|other| other.rsplit('/').next() == chosen.rsplit('/').next());
    let other = root.pointer(random.choice(alike.collect::<Vec<_>>())?)?.clone();
    match (root.pointer_mut(chosen)?, random.u8(..3)) {
        (Value::Array(items), 1) => drop(items.pop()),
        (Value::Array(items), 2) => items.push(random.choice(&*items)?.clone()),
        (Value::String(text), 1..) => {
            let mut bytes = [text.as_bytes(), &[0; 32]].concat();
            let length = libfuzzer_sys::fuzzer_mutate(&mut bytes, text.len(), text.len() + 32);
            *text = String::from_utf8_lossy(&bytes[..length]).into();
        }
        (number @ Value::Number(_), 1..) => {
            let edge = random.choice([0, 1 << 31, 1 << 55, i64::MAX, i64::MIN])?;
            *number = json!(edge.wrapping_add(random.i64(-2..14)));
        }
        (value, _) => *value = other,
    }
    serde_json::to_vec(&root).ok()
}

fn mutate_within(zipped: &[u8], random: &mut fastrand::Rng) -> Option<Vec<u8>> {
    let ending = random.choice(["model.json", "model.json", "model.json", "config.json"])?;
    let mut original = ZipArchive::new(Cursor::new(zipped)).ok()?;
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for index in 0..original.len() {
        let (mut entry, mut bytes) = (original.by_index(index).ok()?, Vec::new());
        entry.read_to_end(&mut bytes).ok()?;
        if entry.name().ends_with(ending) {
            bytes = mutate_json(&bytes, random)?;
        }
        zip.start_file(entry.name(), stored).ok()?;
        zip.write_all(&bytes).ok()?;
    }
    Some(zip.finish().ok()?.into_inner())
}

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let mutated = (random.u8(..8) > 0).then(|| mutate_within(&data[..size], &mut random));
    match mutated.flatten().filter(|bytes| bytes.len() <= most) {
        Some(bytes) => {
            data[..bytes.len()].copy_from_slice(&bytes);
            bytes.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
});
