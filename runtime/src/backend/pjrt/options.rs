//! The options of every compilation, as a serialized `CompileOptionsProto`.

use crate::backend::xla_flags::{Flag, FlagValue};

// The fields of `CompileOptionsProto`.
const EXECUTABLE_BUILD_OPTIONS: u64 = 3;
const ENV_OPTION_OVERRIDES: u64 = 7;
// The fields of `ExecutableBuildOptionsProto`.
const NUM_REPLICAS: u64 = 4;
const NUM_PARTITIONS: u64 = 5;
const DEVICE_ASSIGNMENT: u64 = 9;
// The fields of `DeviceAssignmentProto`, and the one of its `ComputationDevice`.
const REPLICA_COUNT: u64 = 1;
const COMPUTATION_COUNT: u64 = 2;
const COMPUTATION_DEVICES: u64 = 3;
const REPLICA_DEVICE_IDS: u64 = 1;
// The fields of an entry of any map.
const KEY: u64 = 1;
const VALUE: u64 = 2;
// The fields of `OptionOverrideProto`.
const STRING_FIELD: u64 = 1;
const BOOL_FIELD: u64 = 2;
const INT_FIELD: u64 = 3;

/// The options for the one device with this id, with these flags.
pub fn compile_options(flags: &[Flag], device: u64) -> Vec<u8> {
    let assignment = [
        integer_field(REPLICA_COUNT, 1),
        integer_field(COMPUTATION_COUNT, 1),
        bytes_field(COMPUTATION_DEVICES, &integer_field(REPLICA_DEVICE_IDS, device)),
    ];
    let one_device = [
        integer_field(NUM_REPLICAS, 1),
        integer_field(NUM_PARTITIONS, 1),
        bytes_field(DEVICE_ASSIGNMENT, &assignment.concat()),
    ];
    let mut options = bytes_field(EXECUTABLE_BUILD_OPTIONS, &one_device.concat());
    for &Flag { name, value, .. } in flags {
        let value = match value {
            FlagValue::Bool(flag) => integer_field(BOOL_FIELD, flag.into()),
            FlagValue::Int(number) => integer_field(INT_FIELD, number),
            FlagValue::Text(text) => bytes_field(STRING_FIELD, text.as_bytes()),
        };
        let entry = [bytes_field(KEY, name.as_bytes()), bytes_field(VALUE, &value)].concat();
        options.extend(bytes_field(ENV_OPTION_OVERRIDES, &entry));
    }
    options
}

fn integer_field(number: u64, value: u64) -> Vec<u8> {
    [varint(number << 3), varint(value)].concat()
}

fn bytes_field(number: u64, bytes: &[u8]) -> Vec<u8> {
    [&varint(number << 3 | 2), &varint(bytes.len() as u64), bytes].concat()
}

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::xla_flags::for_platform;

    #[test]
    fn cpu_options_go_to_the_cpu_alone() {
        let options = |platform| compile_options(&for_platform(platform), 0);
        let text = |platform| String::from_utf8_lossy(&options(platform)).into_owned();
        assert!(text("cpu").contains("xla_cpu_prefer_vector_width"));
        assert!(!text("cuda").contains("xla_cpu"));
        assert!(text("cuda").contains("xla_allow_excess_precision"));
    }

    #[test]
    fn a_number_above_127_takes_several_bytes() {
        assert_eq!(integer_field(INT_FIELD, 512), [0x18, 0x80, 0x04]);
    }
}
