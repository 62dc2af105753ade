//! Images as columns of patches, which `im2col` cuts and `col2im` adds up.

use super::stencil::Stencil;
use opwright_ir::{Result, Shaped, Slide, Value, cast, reshape, transpose};

/// A batch of images, and the same as columns: `[batch, channels × taps, places]`.
pub struct Patches {
    images: Vec<i64>,
    columns: Vec<i64>,
    window: Vec<Slide>,
    /// How many places the window takes along the height and the width.
    places: Vec<i64>,
}

impl Patches {
    /// Those that `window` cuts from `images`, at so many `places` along each axis.
    pub fn new(
        window: &[Slide],
        places: &[i64],
        images: impl Shaped,
        columns: impl Shaped,
    ) -> Self {
        let (images, columns) = (images.shape().1, columns.shape().1);
        Self { images, columns, window: window.to_vec(), places: places.to_vec() }
    }

    /// The columns of `images`, with zeros for the padding.
    pub fn cut(&self, images: Value) -> Result<Value> {
        let planes = reshape(images, &[&[self.planes()], self.lengths()].concat());
        let cut = self.stencil(1)?.apply(self.stencil(0)?.apply(planes, 1), 2);
        let [(high, down), (wide, across)] = self.taps_and_places();
        let split = reshape(cut, &[self.planes(), high, down, wide, across]);
        Ok(reshape(transpose(split, &[0, 1, 3, 2, 4]), &self.columns))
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
        Ok(cast(reshape(planes, &self.images), columns.dtype()))
    }

    fn planes(&self) -> i64 {
        self.images[..self.images.len() - 2].iter().product()
    }

    fn lengths(&self) -> &[i64] {
        &self.images[self.images.len() - 2..]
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
