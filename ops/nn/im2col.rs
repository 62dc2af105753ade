//! Images as columns of patches, which `im2col` cuts and `col2im` adds up.

use super::sliding_window::{per_axis, spatial_sizes};
use super::stencil::Stencil;
use opwright_ir::{Meta, Result, Slide, Value, cast, ensure, reshape, transpose};

/// A batch of images, and the same as columns: `[batch, channels × taps, places]`.
pub struct Patches {
    images: Meta,
    columns: Meta,
    window: Vec<Slide>,
    /// How many places the window takes along the height and the width.
    places: Vec<i64>,
}

impl Patches {
    /// Those of `images`. The arguments are the kernel's size, the dilation, the padding and the stride.
    pub fn of_images(images: &Meta, arguments: [&[i64]; 4]) -> Result<Self> {
        let (window, lengths) = (window_of(arguments)?, spatial_sizes(images, 2)?);
        let count = |(slide, &length): (&Slide, &i64)| {
            let room = length + 2 * slide.padding.0 - slide.reach() - 1;
            ensure!(
                room >= 0,
                "A patch that spans {} does not fit in {images}.",
                slide.reach() + 1
            );
            Ok(room / slide.stride + 1)
        };
        let places: Vec<i64> = window.iter().zip(lengths).map(count).collect::<Result<_>>()?;
        let mut sizes = images.sizes()[..images.rank() - 2].to_vec();
        sizes[images.rank() - 3] =
            sizes[images.rank() - 3].saturating_mul(window[0].size * window[1].size);
        sizes.push(places[0].saturating_mul(places[1]));
        let columns = Meta::contiguous(images.dtype(), &sizes)?;
        Ok(Self {
            images: Meta::contiguous(images.dtype(), images.sizes())?,
            columns,
            window,
            places,
        })
    }

    /// Those that `columns` hold, of images with `image_size`.
    pub fn of_columns(columns: &Meta, image_size: &[i64], arguments: [&[i64]; 4]) -> Result<Self> {
        spatial_sizes(columns, 1)?;
        let window = window_of(arguments)?;
        let mut sizes = columns.sizes()[..columns.rank() - 1].to_vec();
        let (rows, taps) = (sizes[columns.rank() - 2], window[0].size * window[1].size);
        ensure!(
            rows % taps == 0,
            "The {rows} rows must be a multiple of a patch's {taps} elements."
        );
        sizes[columns.rank() - 2] /= taps;
        sizes.extend(per_axis("output_size", image_size, 2, 1)?);
        let patches = Self::of_images(&Meta::contiguous(columns.dtype(), &sizes)?, arguments)?;
        let fits = patches.columns.sizes() == columns.sizes();
        ensure!(fits, "With these arguments the input must be {}, not {columns}.", patches.columns);
        Ok(patches)
    }

    /// The output of `col2im`.
    pub fn images(&self) -> Meta {
        self.images.clone()
    }

    /// The output of `im2col`.
    pub fn columns(&self) -> Meta {
        self.columns.clone()
    }

    /// The columns of `images`, with zeros for the padding.
    pub fn cut(&self, images: Value) -> Result<Value> {
        let planes = reshape(images, &[&[self.planes()], self.lengths()].concat());
        let cut = self.stencil(1)?.apply(self.stencil(0)?.apply(planes, 1), 2);
        let [(high, down), (wide, across)] = self.taps_and_places();
        let split = reshape(cut, &[self.planes(), high, down, wide, across]);
        Ok(reshape(transpose(split, &[0, 1, 3, 2, 4]), self.columns.sizes()))
    }

    /// The images in which the patches of `columns` lie added up.
    pub fn add_up(&self, columns: Value) -> Result<Value> {
        let [(high, down), (wide, across)] = self.taps_and_places();
        let split = transpose(
            reshape(columns, &[self.planes(), high, wide, down, across]),
            &[0, 1, 3, 2, 4],
        );
        let cut = reshape(split, &[self.planes(), high * down, wide * across]);
        let rows = self.stencil(0)?.transposed()?.apply(cut, 1);
        let planes = self.stencil(1)?.transposed()?.apply(rows, 2);
        Ok(cast(reshape(planes, self.images.sizes()), columns.dtype()))
    }

    fn planes(&self) -> i64 {
        self.images.sizes()[..self.images.rank() - 2].iter().product()
    }

    fn lengths(&self) -> &[i64] {
        &self.images.sizes()[self.images.rank() - 2..]
    }

    fn taps_and_places(&self) -> [(i64, i64); 2] {
        [0, 1].map(|at| (self.window[at].size, self.places[at]))
    }

    /// For each tap along one axis, the element that it meets at each place.
    fn stencil(&self, at: usize) -> Result<Stencil> {
        let (slide, places, length) = (self.window[at], self.places[at], self.lengths()[at]);
        Stencil::new(length, slide.size.saturating_mul(places), |row| {
            let index =
                row / places * slide.dilation + row % places * slide.stride - slide.padding.0;
            Vec::from_iter((0..length).contains(&index).then_some((index, 1.0)))
        })
    }
}

fn window_of([kernel_size, dilation, padding, stride]: [&[i64]; 4]) -> Result<Vec<Slide>> {
    let (sizes, strides) =
        (per_axis("kernel_size", kernel_size, 2, 1)?, per_axis("stride", stride, 2, 1)?);
    let (dilations, edges) =
        (per_axis("dilation", dilation, 2, 1)?, per_axis("padding", padding, 2, 0)?);
    let slide = |at: usize| Slide {
        size: sizes[at],
        stride: strides[at],
        dilation: dilations[at],
        padding: (edges[at], edges[at]),
    };
    Ok((0..2).map(slide).collect())
}
