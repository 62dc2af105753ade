//! What the generated code for `expect`, `same_dtype` and `require` calls.

use crate::{DType, Error, Meta, Result, Scalar, ensure};

/// How many axes one item of a size pattern takes.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum AxisCount {
    Exactly(usize),
    AtMostOne,
    Any,
}

/// `sizes`, cut into one run for each of `counts`, of which at most one is not exact.
#[doc(hidden)]
#[inline]
pub fn split_sizes<const N: usize>(sizes: &[i64], counts: [AxisCount; N]) -> Option<[&[i64]; N]> {
    let spare = counts.iter().try_fold(sizes.len(), |left, count| match count {
        AxisCount::Exactly(count) => left.checked_sub(*count),
        _ => Some(left),
    })?;
    let (mut runs, mut rest) = ([sizes; N], sizes);
    for (run, count) in runs.iter_mut().zip(counts) {
        (*run, rest) = rest.split_at_checked(match count {
            AxisCount::Exactly(count) => count,
            AxisCount::AtMostOne => spare.min(1),
            AxisCount::Any => spare,
        })?;
    }
    rest.is_empty().then_some(runs)
}

/// The error of an argument that does not match `pattern`. `known` has the values that the pattern
/// names, each with the words before and after it.
#[doc(hidden)]
#[cold]
pub fn size_mismatch(
    (name, actual): (&str, &dyn Printed),
    pattern: &str,
    known: &[(&str, &dyn Printed, &str)],
) -> Error {
    let mut message = format!("`{name}` is {}, but must be {pattern}", actual.printed());
    for (index, (before, value, after)) in known.iter().enumerate() {
        let link = if index == 0 { ", where" } else { " and" };
        message += &format!("{link} {before} {}{after}", value.printed());
    }
    Error::Invalid(message + ".")
}

/// Refuses the tensors of one argument unless they have the dtype of another argument.
#[doc(hidden)]
pub fn require_dtype_of<'a>(
    (first_name, first): (&str, &Meta),
    (name, tensors): (&str, impl IntoIterator<Item = &'a Meta>),
) -> Result<()> {
    for tensor in tensors {
        ensure!(
            tensor.dtype() == first.dtype(),
            "`{name}` is {tensor}, but must have the dtype of `{first_name}`, {}.",
            first.dtype()
        );
    }
    Ok(())
}

/// A value that a message can show.
#[doc(hidden)]
#[diagnostic::on_unimplemented(message = "a message cannot show a `{Self}`")]
pub trait Printed {
    fn printed(&self) -> String;
}

macro_rules! printed_by_display {
    ($($type:ty),*) => {
        $(impl Printed for $type {
            fn printed(&self) -> String {
                self.to_string()
            }
        })*
    };
}

printed_by_display!(bool, i32, i64, usize, f64, str, String, Scalar, DType, Meta);

impl<T: Printed + ?Sized> Printed for &T {
    fn printed(&self) -> String {
        T::printed(self)
    }
}

impl<T: Printed> Printed for Option<T> {
    fn printed(&self) -> String {
        self.as_ref().map_or("None".to_owned(), T::printed)
    }
}

impl<T: Printed> Printed for [T] {
    fn printed(&self) -> String {
        format!("[{}]", self.iter().map(T::printed).collect::<Vec<_>>().join(", "))
    }
}

impl<T: Printed, const N: usize> Printed for [T; N] {
    fn printed(&self) -> String {
        self[..].printed()
    }
}

impl<T: Printed> Printed for Vec<T> {
    fn printed(&self) -> String {
        self[..].printed()
    }
}

#[cfg(test)]
mod tests {
    use super::AxisCount::*;
    use super::*;

    #[test]
    fn the_open_run_takes_the_axes_that_the_others_leave() {
        let image = [AtMostOne, Exactly(1), Exactly(2)];
        assert_eq!(split_sizes(&[3, 4, 5], image), Some([&[][..], &[3], &[4, 5]]));
        assert_eq!(split_sizes(&[2, 3, 4, 5], image), Some([&[2][..], &[3], &[4, 5]]));
        assert_eq!(split_sizes(&[4, 5], image), None);
        assert_eq!(split_sizes(&[1, 2, 3, 4, 5], image), None);
        assert_eq!(split_sizes(&[1, 2, 3], [Exactly(1), Any]), Some([&[1][..], &[2, 3]]));
        assert_eq!(split_sizes(&[1, 2], [Exactly(1)]), None);
        assert_eq!(split_sizes(&[1], [Exactly(usize::MAX), Any]), None);
    }
}
