//! A sample's tensor: a storage, and the view of it that the op receives.

use super::Number;
use super::elements::{Grid, mix};
use crate::limits::{SAMPLE_RANK, TENSOR_ELEMENTS};
use crate::schema::DType;
use itertools::Itertools;

/// A tensor in a sample.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SampleTensor {
    /// The type of the elements.
    pub dtype: DType,
    /// The sizes of the row-major tensor that fills the storage.
    pub storage_sizes: Vec<i64>,
    /// The view's sizes.
    pub sizes: Vec<i64>,
    /// The view's strides.
    pub strides: Vec<i64>,
    /// Where the view starts in the storage.
    pub offset: i64,
    /// Whether the conjugate bit is set.
    pub conjugated: bool,
    /// Whether it stays on the CPU while the op runs on the device.
    pub on_cpu: bool,
    fill: Fill,
    seed: u64,
}

#[derive(Clone, Debug, PartialEq)]
enum Fill {
    Drawn(Grid),
    /// In the storage's order, and repeated to fill it.
    Given(Vec<Number>),
}

/// The outcome of one step in building a tensor, with a message if it failed.
type Applied = Result<(), String>;

impl SampleTensor {
    /// A row-major tensor, with elements drawn from `seed`.
    pub fn new(dtype: DType, sizes: &[i64], seed: u64) -> Result<Self, String> {
        check_sizes(sizes)?;
        Ok(Self {
            dtype,
            storage_sizes: sizes.to_vec(),
            sizes: sizes.to_vec(),
            strides: row_major_strides(sizes),
            offset: 0,
            conjugated: false,
            on_cpu: false,
            fill: Fill::Drawn(Grid::usual(dtype)),
            seed,
        })
    }

    /// A 0-d tensor that holds `number`, if `dtype` can.
    pub fn scalar(dtype: DType, number: Number) -> Option<Self> {
        let mut tensor = Self::new(dtype, &[], 0).ok()?;
        tensor.give(&[number]).ok().map(|()| tensor)
    }

    /// A tensor like this one, with other elements if they are drawn.
    pub fn sibling(&self) -> Self {
        Self { seed: mix(self.seed, b"sibling"), ..self.clone() }
    }

    /// The storage's elements. Floats that the sample spells out are not yet rounded to the dtype.
    pub fn storage(&self) -> Vec<Number> {
        match &self.fill {
            Fill::Drawn(grid) => grid.draw(self.dtype, self.stored(), self.seed),
            Fill::Given(numbers) => numbers.iter().copied().cycle().take(self.stored()).collect(),
        }
    }

    pub(super) fn stored(&self) -> usize {
        self.storage_sizes.iter().product::<i64>() as usize
    }

    /// `=[1, 2, 3]`, or `=1` for them all.
    pub(super) fn give(&mut self, numbers: &[Number]) -> Applied {
        let (dtype, needed, given) = (self.dtype, self.stored(), numbers.len());
        if given != needed && given != 1 {
            return Err(format!("the tensor has {needed} elements, but {given} are given"));
        }
        let element = |(index, number): (usize, &Number)| {
            number.as_element(dtype).ok_or_else(|| format!("{dtype} cannot hold element {index}"))
        };
        self.fill = Fill::Given(numbers.iter().enumerate().map(element).try_collect()?);
        Ok(())
    }

    /// `in low..high`.
    pub(super) fn confine(&mut self, low: Number, high: Number, inclusive: bool) -> Applied {
        if matches!(self.fill, Fill::Given(_)) {
            return Err("the elements are given, so they take no range".to_owned());
        }
        let grid = Grid::between(self.dtype, low, high, inclusive);
        let unfit = || format!("the range is empty, or {} cannot hold its bounds", self.dtype);
        self.fill = Fill::Drawn(grid.ok_or_else(unfit)?);
        Ok(())
    }

    /// `.name(args)`.
    pub(super) fn view(&mut self, name: &str, args: &[i64]) -> Applied {
        match (name, args) {
            ("permute", _) => return self.permute(args),
            ("expand", _) => return self.expand(args),
            ("slice", &[dim, start, end]) => return self.slice(dim, start, end, 1),
            ("slice", &[dim, start, end, step]) => return self.slice(dim, start, end, step),
            ("channels_last", []) => return self.channels_last(),
            ("conj", []) => self.conjugated ^= matches!(self.dtype, DType::C64 | DType::C128),
            ("cpu", []) => self.on_cpu = true,
            _ => {
                return Err("expected `permute(dims)`, `expand(sizes)`, \
                    `slice(dim, start, end, step)`, `channels_last()`, `conj()` or `cpu()`"
                    .to_owned());
            }
        }
        Ok(())
    }

    fn axis(&self, dim: i64) -> Result<usize, String> {
        let rank = self.sizes.len() as i64;
        let axis = (-rank..rank).contains(&dim).then(|| dim.rem_euclid(rank) as usize);
        axis.ok_or_else(|| format!("a tensor of rank {rank} has no axis {dim}"))
    }

    fn permute(&mut self, dims: &[i64]) -> Applied {
        let axes: Vec<usize> = dims.iter().map(|&dim| self.axis(dim)).try_collect()?;
        if axes.len() != self.sizes.len() || !axes.iter().all_unique() {
            return Err(format!("`permute` must name each of the {} axes once", self.sizes.len()));
        }
        self.sizes = axes.iter().map(|&axis| self.sizes[axis]).collect();
        self.strides = axes.iter().map(|&axis| self.strides[axis]).collect();
        Ok(())
    }

    fn expand(&mut self, target: &[i64]) -> Applied {
        let unfit = || format!("{:?} does not expand to {target:?}", self.sizes);
        let added = target.len().checked_sub(self.sizes.len()).ok_or_else(unfit)?;
        let (mut sizes, mut strides) = (target[..added].to_vec(), vec![0; added]);
        for (&wanted, &size, &stride) in
            itertools::izip!(&target[added..], &self.sizes, &self.strides)
        {
            let kept = wanted == size || wanted == -1;
            if !kept && size != 1 {
                return Err(unfit());
            }
            sizes.push(if kept { size } else { wanted });
            strides.push(if kept { stride } else { 0 });
        }
        check_sizes(&sizes)?;
        (self.sizes, self.strides) = (sizes, strides);
        Ok(())
    }

    fn slice(&mut self, dim: i64, start: i64, end: i64, step: i64) -> Applied {
        let axis = self.axis(dim)?;
        let (size, stride) = (self.sizes[axis], self.strides[axis]);
        let stepped =
            stride.checked_mul(step).filter(|&stride| step > 0 && stride <= TENSOR_ELEMENTS);
        self.strides[axis] = stepped.ok_or("the step must be small and positive")?;
        let clamp = |index: i64| (if index < 0 { index + size } else { index }).clamp(0, size);
        let length = (clamp(end) - clamp(start)).max(0) as u64;
        self.sizes[axis] = length.div_ceil(step as u64) as i64;
        self.offset += clamp(start) * stride;
        Ok(())
    }

    /// Moves axis 1 innermost in the storage. Given elements keep their indices.
    fn channels_last(&mut self) -> Applied {
        let is_whole =
            self.sizes == self.storage_sizes && self.strides == row_major_strides(&self.sizes);
        let rank = self.sizes.len();
        if !is_whole || !(4..=5).contains(&rank) {
            return Err("`channels_last` must be the first view of a 4-d or 5-d tensor".to_owned());
        }
        if matches!(&self.fill, Fill::Given(numbers) if numbers.len() > 1) {
            let (given, channels) = (self.storage(), self.sizes[1] as usize);
            let area = self.sizes[2..].iter().product::<i64>() as usize;
            let order = itertools::iproduct!(0..self.sizes[0] as usize, 0..area, 0..channels);
            let moved = order.map(|(n, at, channel)| given[(n * channels + channel) * area + at]);
            self.fill = Fill::Given(moved.collect());
        }
        self.storage_sizes[1..].rotate_left(1);
        self.strides = row_major_strides(&self.storage_sizes);
        self.strides[1..].rotate_right(1);
        Ok(())
    }
}

fn check_sizes(sizes: &[i64]) -> Applied {
    if sizes.len() > SAMPLE_RANK {
        return Err(format!("a sample's tensor has at most {SAMPLE_RANK} axes"));
    }
    if sizes.iter().any(|&size| size < 0) {
        return Err("a size must not be negative".to_owned());
    }
    if sizes.iter().fold(1_i64, |count, &size| count.saturating_mul(size.max(1))) > TENSOR_ELEMENTS
    {
        return Err(format!("a sample's tensor has at most {TENSOR_ELEMENTS} elements"));
    }
    Ok(())
}

fn row_major_strides(sizes: &[i64]) -> Vec<i64> {
    (1..=sizes.len()).map(|next| sizes[next..].iter().map(|&size| size.max(1)).product()).collect()
}
