//! Each operation's name and attributes in StableHLO.

use super::literals::{array, dense, escaped};
use crate::host_tensor::decode;
use crate::program::{Comparison, Op, TensorType};
use crate::{Convolving, DType, Slide};
use itertools::Itertools;

/// The name under which a backend registers the kernels with XLA. It changes with the plans' format,
/// since executables on disk refer to it.
pub const KERNEL_TARGET: &str = "opwright_kernel_2";

/// The name of a call that does nothing to its operand, in place.
pub const STORE_TARGET: &str = "opwright_store_1";

/// The name of a call that gives each element of a vector as a result of its own.
pub const UNPACK_TARGET: &str = "opwright_unpack_1";

const FULL_PRECISION: &str =
    "precision_config = [#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]";

const IN_PLACE: &str = "output_operand_aliases = [#stablehlo.output_operand_alias<\
                        output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]";

pub(super) fn name(op: &Op) -> &'static str {
    match op {
        Op::Constant(_) => "stablehlo.constant",
        Op::Iota => "stablehlo.iota",
        Op::Unary(function) => function.name(),
        Op::Binary(function) => function.name(),
        Op::Compare(_) => "stablehlo.compare",
        Op::Select => "stablehlo.select",
        Op::Convert => "stablehlo.convert",
        Op::BitcastConvert => "stablehlo.bitcast_convert",
        Op::Reshape | Op::LayOut(_) => "stablehlo.reshape",
        Op::Transpose(_) => "stablehlo.transpose",
        Op::Broadcast(_) => "stablehlo.broadcast_in_dim",
        Op::Slice(_) => "stablehlo.slice",
        Op::Pad(_) => "stablehlo.pad",
        Op::Reverse(_) => "stablehlo.reverse",
        Op::Concatenate { .. } => "stablehlo.concatenate",
        Op::DynamicSlice => "stablehlo.dynamic_slice",
        Op::DynamicUpdateSlice => "stablehlo.dynamic_update_slice",
        Op::Gather(_) => "stablehlo.gather",
        Op::Scatter(_) => "stablehlo.scatter",
        Op::Reduce { .. } => "stablehlo.reduce",
        Op::ReduceWindow(_) => "stablehlo.reduce_window",
        Op::Sort { .. } => "stablehlo.sort",
        Op::TopK => "chlo.top_k",
        Op::Dot => "stablehlo.dot_general",
        Op::Convolution { .. } => "stablehlo.convolution",
        Op::Fft => "stablehlo.fft",
        Op::RngBitGenerator => "stablehlo.rng_bit_generator",
        Op::While => "stablehlo.while",
        Op::If => "stablehlo.if",
        Op::OptimizationBarrier => "stablehlo.optimization_barrier",
        Op::Qr | Op::HouseholderProduct | Op::Store | Op::KernelCall { .. } | Op::Unpack => {
            "stablehlo.custom_call"
        }
        // These are seen only if a pass is left out.
        Op::Composite { .. } => "opwright.composite",
        Op::Contraction(_) => "opwright.contraction",
    }
}

/// The text between the braces, for an instruction with operands and results of these types.
pub(super) fn of(op: &Op, operands: &[&TensorType], results: &[&TensorType]) -> String {
    let result = results[0];
    let last_size = result.sizes.last().unwrap_or(&1);
    match op {
        Op::Constant(bytes) => {
            let each = bytes.chunks(result.dtype.bytes()).map(|bytes| decode(result.dtype, bytes));
            format!("value = {}", dense(result, &each.collect_vec()))
        }
        Op::Iota => "iota_dimension = 0 : i64".into(),
        Op::Compare(comparison) => compare(*comparison, operands[0].dtype),
        Op::Transpose(permutation) => format!("permutation = {}", array(permutation)),
        Op::Broadcast(axes) => format!("broadcast_dimensions = {}", array(axes)),
        Op::Slice(spans) => arrays(
            spans,
            [
                ("start_indices", |span| span.start),
                ("limit_indices", |span| span.end),
                ("strides", |span| span.step),
            ],
        ),
        Op::Pad(padding) => arrays(
            padding,
            [
                ("edge_padding_low", |each| each.low),
                ("edge_padding_high", |each| each.high),
                ("interior_padding", |each| each.interior),
            ],
        ),
        Op::Reverse(axes) | Op::Reduce { axes, .. } => format!("dimensions = {}", array(axes)),
        Op::Concatenate { axis } => format!("dimension = {axis} : i64"),
        Op::DynamicSlice => format!("slice_sizes = {}", array(&result.sizes)),
        Op::Gather(axes) => gather(axes, operands, result),
        Op::Scatter(axes) => scatter(axes, operands),
        Op::ReduceWindow(window) => reduce_window(window),
        Op::Sort { axis } => format!("dimension = {axis} : i64, is_stable = true"),
        Op::TopK => format!("k = {last_size} : i64"),
        Op::Dot => dot(operands),
        Op::Convolution { how, is_channels_last } => convolution(how, *is_channels_last),
        Op::Fft => {
            format!("fft_type = #stablehlo<fft_type FFT>, fft_length = {}", array([last_size]))
        }
        Op::Qr => call_target("Qr"),
        Op::HouseholderProduct => call_target("ProductOfElementaryHouseholderReflectors"),
        Op::RngBitGenerator => "rng_algorithm = #stablehlo<rng_algorithm PHILOX>".into(),
        Op::Store => format!("{}, {IN_PLACE}", foreign_call(STORE_TARGET, "", operands, results)),
        Op::Unpack => foreign_call(UNPACK_TARGET, "", operands, results),
        Op::KernelCall { kernel, plan } => {
            let config = format!("kernel = \"{}\", plan = {}", kernel.name(), array(plan));
            foreign_call(KERNEL_TARGET, &config, operands, results)
        }
        Op::Composite { kind, .. } => format!("kind = \"{}\"", escaped(&format!("{kind:?}"))),
        Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Convert | Op::BitcastConvert => "".into(),
        Op::Reshape | Op::DynamicUpdateSlice | Op::LayOut(_) | Op::Contraction(_) => "".into(),
        Op::While | Op::If | Op::OptimizationBarrier => "".into(),
    }
}

/// An attribute's name, and how to read it from the item for one axis.
type Field<T> = (&'static str, fn(&T) -> i64);

fn arrays<T, const N: usize>(per_axis: &[T], fields: [Field<T>; N]) -> String {
    fields.map(|(name, read)| format!("{name} = {}", array(per_axis.iter().map(read)))).join(", ")
}

fn compare(comparison: Comparison, dtype: DType) -> String {
    // The type is optional, but without it XLA folds a comparison of constant integers as unsigned.
    let kind = match dtype {
        _ if dtype.is_bool() || dtype.is_unsigned() => "UNSIGNED",
        _ if dtype.is_int() => "SIGNED",
        _ => "FLOAT",
    };
    format!(
        "comparison_direction = #stablehlo<comparison_direction {}>, \
         compare_type = #stablehlo<comparison_type {kind}>",
        comparison.name()
    )
}

fn gather(axes: &[usize], operands: &[&TensorType], result: &TensorType) -> String {
    let batch = operands[1].sizes.len() - 1;
    let block = |(axis, &size)| if axes.contains(&axis) { 1 } else { size };
    format!(
        "dimension_numbers = #stablehlo.gather<offset_dims = {:?}, collapsed_slice_dims = {:?}, \
         start_index_map = {axes:?}, index_vector_dim = {batch}>, slice_sizes = {}",
        (batch..result.sizes.len()).collect_vec(),
        axes.iter().sorted().collect_vec(),
        array(operands[0].sizes.iter().enumerate().map(block)),
    )
}

fn scatter(axes: &[usize], operands: &[&TensorType]) -> String {
    let batch = operands[1].sizes.len() - 1;
    format!(
        "scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = {:?}, \
         inserted_window_dims = {:?}, scatter_dims_to_operand_dims = {axes:?}, \
         index_vector_dim = {batch}>",
        (batch..operands[2].sizes.len()).collect_vec(),
        axes.iter().sorted().collect_vec(),
    )
}

fn window_padding(window: &[Slide]) -> String {
    let rows = window.iter().map(|Slide { padding: (low, high), .. }| format!("[{low}, {high}]"));
    format!("padding = dense<[{}]> : tensor<{}x2xi64>", rows.format(", "), window.len())
}

fn reduce_window(window: &[Slide]) -> String {
    let fields: [Field<Slide>; 3] = [
        ("window_dimensions", |slide| slide.size),
        ("window_strides", |slide| slide.stride),
        ("window_dilations", |slide| slide.dilation),
    ];
    format!("{}, {}", arrays(window, fields), window_padding(window))
}

fn dot(operands: &[&TensorType]) -> String {
    let (last, batch) = (operands[0].sizes.len() - 1, operands[1].sizes.len() - 2);
    format!(
        "dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = {0:?}, \
         rhs_batching_dimensions = {0:?}, lhs_contracting_dimensions = [{last}], \
         rhs_contracting_dimensions = [{batch}]>, {FULL_PRECISION}",
        (0..batch).collect_vec(),
    )
}

fn convolution(how: &Convolving, is_channels_last: bool) -> String {
    let spatial = (0..how.window.len()).join(", ");
    let axes = match is_channels_last {
        true => format!("[b, {spatial}, f]x[{spatial}, i, o]->[b, {spatial}, f]"),
        false => format!("[b, f, {spatial}]x[o, i, {spatial}]->[b, f, {spatial}]"),
    };
    let fields: [Field<Slide>; 2] =
        [("window_strides", |slide| slide.stride), ("rhs_dilation", |slide| slide.dilation)];
    format!(
        "dimension_numbers = #stablehlo.conv<{axes}>, {}, {}, lhs_dilation = {}, \
         feature_group_count = {} : i64, batch_group_count = {} : i64, {FULL_PRECISION}",
        arrays(&how.window, fields),
        window_padding(&how.window),
        array(&how.input_dilation),
        how.feature_groups,
        how.batch_groups,
    )
}

fn call_target(name: &str) -> String {
    format!("call_target_name = \"{name}\"")
}

/// A call through XLA's foreign function interface, with row-major operands and results.
fn foreign_call(
    target: &str,
    config: &str,
    operands: &[&TensorType],
    results: &[&TensorType],
) -> String {
    let row_major = |ty: &&TensorType| match ty.sizes.len() {
        0 => "dense<> : tensor<0xindex>".to_owned(),
        rank => format!("dense<[{}]> : tensor<{rank}xindex>", (0..rank).rev().format(", ")),
    };
    format!(
        "{}, api_version = 4 : i32, operand_layouts = [{}], result_layouts = [{}], \
         backend_config = {{{config}}}",
        call_target(target),
        operands.iter().map(row_major).format(", "),
        results.iter().map(row_major).format(", "),
    )
}
