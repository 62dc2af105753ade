//! Finds a model's parameters, buffers and constants in its archive, and uploads them.

use crate::container::Container;
use crate::schema::{PayloadConfig, PayloadMeta};
use crate::{Cause, limits};
use itertools::Itertools;
use opwright_ir::{HostTensor, Meta, Tensor, memory_order};
use opwright_runtime::{Runtime, Tracer};
use std::collections::{BTreeMap, HashMap};

/// The weights that a model needs, checked against the archive but not yet read.
pub(crate) struct Weights {
    container: Container,
    /// For each entry of the archive, the weights that lie in it. Tied weights and views share one.
    entries: BTreeMap<String, Vec<Weight>>,
}

struct Weight {
    /// Its position among the graph's inputs.
    position: usize,
    name: String,
    meta: Meta,
}

/// One entry of the archive, as a module takes it.
pub(crate) struct StoredWeight {
    /// That of the weight which fills the entry. If none does, it is a vector named after one of them.
    pub name: String,
    pub layout: Meta,
    /// The weights that lie in it, each with its position.
    pub views: Vec<(usize, Meta)>,
    entry: String,
}

impl Weights {
    /// Looks up each of `needed`: a position among the graph's inputs, and a name.
    pub fn locate(
        mut container: Container,
        model: &str,
        needed: &[(usize, &str)],
    ) -> Result<Self, Cause> {
        let payloads = payloads(&mut container, model)?;
        let mut entries = BTreeMap::<String, Vec<Weight>>::new();
        let mut unzipped = 0_u64;
        for &(position, name) in needed {
            let absent = || Cause::Damaged(format!("it has no weight `{name}`"));
            let (entry, payload) = payloads.get(name).ok_or_else(absent)?;
            let meta = geometry(name, payload)?;
            let held = container.length(entry)?;
            check_length(name, &meta, entry, held)?;
            let sharing = entries.entry(entry.clone()).or_default();
            match sharing.first() {
                None => unzipped = unzipped.saturating_add(held),
                Some(first) if first.meta.dtype() == meta.dtype() => {}
                _ => return Err(Cause::Damaged(format!("`{entry}` holds tensors of two dtypes"))),
            }
            sharing.push(Weight { position, name: name.into(), meta });
        }
        limits::check_unzipped("its weights", unzipped, container.file_bytes)?;
        Ok(Self { container, entries })
    }

    /// The number of bytes that [`upload`](Self::upload) reads.
    pub fn bytes(&self) -> u64 {
        let largest = self.entries.values().filter_map(|sharing| furthest(sharing));
        largest.map(length).fold(0, u64::saturating_add)
    }

    /// Reads each entry straight into the memory that the device takes over, and gives each
    /// weight with its position.
    pub fn upload(mut self, runtime: &Runtime) -> Result<Vec<(usize, Tensor)>, Cause> {
        let mut tensors = Vec::new();
        for (entry, sharing) in &self.entries {
            let Some(furthest) = furthest(sharing) else { continue };
            let mut stored = HostTensor::zeros(furthest.dtype(), &stored_sizes(furthest))?;
            self.container.read_into(entry, stored.bytes_mut())?;
            let storage = runtime.upload_weight(stored)?;
            for weight in sharing {
                tensors.push((weight.position, runtime.view(&storage, weight.meta.clone())?));
            }
        }
        Ok(tensors)
    }

    /// In the order of the graph's inputs.
    pub fn stored(&self) -> Result<Vec<StoredWeight>, Cause> {
        let mut stored = Vec::new();
        for (entry, sharing) in &self.entries {
            let largest = sharing.iter().find(|weight| Some(&weight.meta) == furthest(sharing));
            let Some(Weight { name, meta, .. }) = largest else { continue };
            let (name, layout) = match fills_its_storage(meta) {
                true => (name.clone(), meta.clone()),
                false => {
                    (format!("{name}.storage"), Meta::contiguous(meta.dtype(), &[meta.extent()])?)
                }
            };
            let views = sharing.iter().map(|each| (each.position, each.meta.clone())).collect();
            stored.push(StoredWeight { name, layout, views, entry: entry.clone() });
        }
        stored.sort_by_key(|each| each.views[0].0);
        Ok(stored)
    }

    /// Its values, in row-major order.
    pub fn read(
        &mut self,
        StoredWeight { layout, entry, .. }: &StoredWeight,
    ) -> Result<HostTensor, Cause> {
        let mut memory = HostTensor::zeros(layout.dtype(), &stored_sizes(layout))?;
        self.container.read_into(entry, memory.bytes_mut())?;
        Ok(Tracer::argument(memory, layout)?)
    }
}

/// Every weight's entry and description, by its name. A buffer that is not persistent lies among
/// the constants.
fn payloads(
    container: &mut Container,
    model: &str,
) -> Result<HashMap<String, (String, PayloadMeta)>, Cause> {
    let mut payloads = HashMap::new();
    for kind in ["constants", "weights"] {
        if container.contains(&format!("data/{kind}/{model}.pt")) {
            return Err(Cause::Version(format!(
                "the archive's {kind} are a pickle, which opwright never evaluates. Export the \
                 model again with PyTorch 2.9 or later."
            )));
        }
        let PayloadConfig { config } =
            container.read_json(&format!("data/{kind}/{model}_{kind}_config.json"))?;
        for (name, payload) in config {
            payloads.insert(name, (format!("data/{kind}/{}", payload.path_name), payload));
        }
    }
    Ok(payloads)
}

fn geometry(name: &str, payload: &PayloadMeta) -> Result<Meta, Cause> {
    let (false, Some(meta)) = (payload.use_pickle, &payload.tensor_meta) else {
        return Err(Cause::Unsupported(format!(
            "`{name}` is stored as a pickle, which opwright never evaluates. Replace it with plain \
             tensors before the export."
        )));
    };
    meta.supported_dtype(name)?;
    let impossible = || Cause::Damaged(format!("`{name}` has impossible sizes or strides"));
    meta.example().ok_or_else(impossible)
}

fn length(meta: &Meta) -> u64 {
    meta.extent().unsigned_abs() * meta.dtype().bytes() as u64
}

fn check_length(name: &str, meta: &Meta, entry: &str, held: u64) -> Result<(), Cause> {
    match length(meta) {
        needed if needed <= held => Ok(()),
        _ if held == 0 => Err(Cause::Unsupported(format!(
            "the weight `{name}` has no data in `{entry}`, as when a model is exported on the meta \
             device or with fake tensors. Export it with its real weights."
        ))),
        needed => Err(Cause::Damaged(format!(
            "the weight `{name}` needs {needed} bytes, but `{entry}` has {held}"
        ))),
    }
}

/// The weight that reaches furthest into a storage, and the largest of several that do.
fn furthest(sharing: &[Weight]) -> Option<&Meta> {
    sharing.iter().map(|weight| &weight.meta).max_by_key(|meta| (meta.extent(), meta.numel()))
}

fn fills_its_storage(meta: &Meta) -> bool {
    meta.offset() == 0 && meta.is_dense()
}

/// A storage that is exactly one weight keeps that weight's shape, so that XLA needs no reshape.
fn stored_sizes(meta: &Meta) -> Vec<i64> {
    if !fills_its_storage(meta) {
        vec![meta.extent()]
    } else if meta.is_contiguous() {
        meta.sizes().to_vec()
    } else {
        memory_order(meta.strides()).iter().map(|&axis| meta.sizes()[axis]).collect_vec()
    }
}
