//! Calls near an entry's samples: other dtypes, sizes, layouts, elements and numbers. They reach
//! what the entry's author did not think of.

use crate::SampledEntry;
use crate::case::{Case, CaseRole};
use fastrand::Rng;
use itertools::Itertools;
use opwright_codegen::samples::{Number, Sample, SampleArg, SampleTensor};
use opwright_codegen::schema::{BaseType, DType, Schema};
use opwright_ir::dense_strides;

const DTYPES: &[DType] = {
    use DType::*;
    &[Bool, U8, I8, I32, I64, F16, BF16, F32, F64, C64]
};

/// How far from the samples the numbers go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VariationRange {
    /// To what a model might hold.
    Near,
    /// To the ends of `i64` too, where PyTorch itself may crash or run out of memory.
    Extreme,
}

/// `count` calls, each a sample with one or two changes. Most are valid.
pub fn variations(
    entry: &SampledEntry,
    seed: u64,
    count: usize,
    reach: VariationRange,
) -> Vec<Case<'_>> {
    let mut varier = Varier { rng: Rng::with_seed(seed), reach, schema: &entry.schema };
    let each = entry.samples.iter().cycle().take(count).enumerate().map(|(index, sample)| {
        let mut args = sample.args.clone();
        (0..varier.rng.u8(1..=2)).for_each(|_| varier.change(&mut args));
        let (schema, addition) = (&entry.schema, format!(" (variation {index})"));
        Case {
            schema,
            args,
            sample: &sample.text,
            addition,
            role: CaseRole::Derived,
            computed_in: None,
        }
    });
    each.collect()
}

struct Varier<'a> {
    rng: Rng,
    reach: VariationRange,
    schema: &'a Schema,
}

fn tensors(args: &mut [Option<SampleArg>]) -> Vec<&mut SampleTensor> {
    let items = args.iter_mut().flatten().flat_map(|value| match value {
        SampleArg::List(items) => items.as_mut_slice(),
        single => std::slice::from_mut(single),
    });
    items
        .filter_map(|item| if let SampleArg::Tensor(tensor) = item { Some(tensor) } else { None })
        .collect()
}

/// Makes `tensor` dense, with these sizes and its axes in `order`.
fn lay_out(tensor: &mut SampleTensor, sizes: Vec<i64>, order: &[usize]) {
    tensor.storage_sizes = order.iter().map(|&axis| sizes[axis]).collect();
    (tensor.strides, tensor.offset) = (dense_strides(&sizes, order), 0);
    tensor.sizes = sizes;
}

/// An empty tensor has no elements to repeat, so it is made anew.
fn resize(tensor: &mut SampleTensor, sizes: Vec<i64>) {
    match SampleTensor::new(tensor.dtype, &sizes, 1) {
        Ok(fresh) if tensor.storage_sizes.contains(&0) => *tensor = fresh,
        _ => lay_out(tensor, sizes.clone(), &(0..sizes.len()).collect_vec()),
    }
}

impl Varier<'_> {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn change(&mut self, args: &mut [Option<SampleArg>]) {
        let mut all = tensors(args);
        if all.is_empty() || self.rng.u8(..5) < 2 {
            return self.change_argument(args);
        }
        let chosen = self.rng.usize(..all.len());
        let (dtype, mut sizes) = (all[chosen].dtype, all[chosen].sizes.clone());
        // Changing every tensor alike keeps a call valid. Changing one tests its refusals.
        if self.rng.u8(..3) == 0 {
            all = vec![all.swap_remove(chosen)];
        }
        let chosen = chosen.min(all.len() - 1);
        match self.rng.u8(..6) {
            0 | 1 => {
                let (other, seed) = (self.pick(DTYPES), self.rng.u64(..));
                for tensor in all.into_iter().filter(|tensor| tensor.dtype == dtype) {
                    *tensor =
                        SampleTensor::new(other, &tensor.sizes, seed).unwrap_or(tensor.clone());
                }
            }
            2 if !sizes.is_empty() => {
                let old = self.pick(&sizes);
                let new = self.pick(&[0, 1, 1, 2, old + 1, old + 3]);
                for tensor in all {
                    resize(
                        tensor,
                        tensor
                            .sizes
                            .iter()
                            .map(|&size| if size == old { new } else { size })
                            .collect(),
                    );
                }
            }
            3 => {
                let mut order = (0..sizes.len()).collect_vec();
                self.rng.shuffle(&mut order);
                lay_out(all[chosen], sizes, &order);
            }
            4 => self.give_special_elements(all[chosen]),
            _ => {
                if sizes.is_empty() || self.rng.bool() {
                    sizes.insert(0, self.pick(&[1, 2]));
                } else {
                    sizes.remove(0);
                }
                resize(all[chosen], sizes);
            }
        }
    }

    fn give_special_elements(&mut self, tensor: &mut SampleTensor) {
        let choices: &[&str] = match tensor.dtype {
            DType::F16 | DType::BF16 | DType::F32 | DType::F64 => {
                &["nan", "inf", "-inf", "0", "0", "1", "1", "-1", "0.5", "40", "-40"]
            }
            DType::Bool | DType::U8 => &["0", "1"],
            _ => &["0", "0", "1", "1", "-1", "2", "-128", "127"],
        };
        let choices = [(); 3].map(|()| self.pick(choices));
        let elements =
            (0..tensor.sizes.iter().product()).map(|_: i64| self.pick(&choices)).join(",");
        let text = format!("{}{:?}=[{elements}]", tensor.dtype, tensor.sizes);
        let sample = Schema::parse("f(Tensor x) -> ()")
            .ok()
            .and_then(|schema| Sample::parse(&text, &schema).ok());
        if let Some(SampleArg::Tensor(special)) =
            sample.and_then(|mut sample| sample.args.remove(0))
        {
            *tensor = special;
        }
    }

    fn change_argument(&mut self, args: &mut [Option<SampleArg>]) {
        let Some((arg, slot)) = self.rng.choice(self.schema.args.iter().zip(args)) else { return };
        match slot {
            _ if arg.ty.optional && self.rng.u8(..4) == 0 => *slot = Some(SampleArg::None),
            Some(SampleArg::List(items)) if !items.is_empty() => {
                let at = self.rng.usize(..items.len());
                match self.rng.u8(..6) {
                    0 => drop(items.remove(at)),
                    1 => items.push(items[at].clone()),
                    _ => items[at] = self.value(arg.ty.base).unwrap_or(items[at].clone()),
                }
            }
            _ => {
                let value = self.value(arg.ty.base);
                let length = arg.ty.list.map(|list| list.length.unwrap_or(1));
                let listed = |value: SampleArg| {
                    length.map_or(value.clone(), |length| SampleArg::List(vec![value; length]))
                };
                *slot = value.map(listed).or(slot.take());
            }
        }
    }

    fn value(&mut self, base: BaseType) -> Option<SampleArg> {
        let extremes = [i64::MAX, i64::MIN, 1 << 62, 1 << 32, -(1 << 32)];
        let is_extreme = self.reach == VariationRange::Extreme && self.rng.bool();
        let int = Number::Int(if is_extreme {
            self.pick(&extremes)
        } else {
            self.pick(&[0, 1, 1, 2, 2, 3, 5, -1, -2, -4])
        });
        let floats =
            [0.0, 0.3, 0.5, 1.0, 1.5, 2.0, -1.0, -2.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        let float = Number::Float(if is_extreme { 1e300 } else { self.pick(&floats) });
        let flag = Number::Bool(self.rng.bool());
        Some(match base {
            BaseType::Bool => SampleArg::Number(flag),
            BaseType::Int | BaseType::SymInt => SampleArg::Number(int),
            BaseType::Float => SampleArg::Number(float),
            BaseType::Scalar => SampleArg::Number(self.pick(&[int, int, float, float, flag])),
            BaseType::ScalarType => SampleArg::DType(self.pick(DTYPES)),
            _ => return None,
        })
    }
}
