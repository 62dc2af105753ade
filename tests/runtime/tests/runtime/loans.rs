//! A borrower works on a tensor's own memory, unless something else could see it change.

use crate::device::Device;
use opwright_ir::Tensor;
use opwright_runtime::{Access, Loan};

fn lend(device: &Device, tensor: &Tensor, access: Access) -> Loan {
    device.lend(&[(tensor.clone(), access)]).unwrap().remove(0)
}

/// Writes 7 to the first element through a loan, and gives the address of that.
#[allow(unsafe_code)]
fn overwrite(device: &Device, tensor: &Tensor) -> *mut u8 {
    let loan = lend(device, tensor, Access::Update);
    // SAFETY: the tensor has an element of this type, and was lent for writing.
    unsafe { loan.start().cast::<i64>().write(7) };
    device.repay(&loan).unwrap();
    loan.start()
}

#[test]
fn a_computed_tensor_is_written_where_it_lies() {
    for device in Device::on_each_side() {
        let x = device.add(&device.vector(&[1, 2]), 1);
        let address = lend(&device, &x, Access::Read).start();
        assert_eq!(overwrite(&device, &x), address);
        assert_eq!(lend(&device, &x, Access::Read).start(), address);
        assert_eq!(device.read(&device.add(&x, 1)).unwrap(), [8, 4]);
    }
}

#[test]
fn an_op_that_was_recorded_earlier_reads_the_old_values() {
    for device in Device::on_each_side() {
        let x = device.add(&device.vector(&[1, 2]), 1);
        device.sync().unwrap();
        let earlier = device.add(&x, 1);
        overwrite(&device, &x);
        assert_eq!(device.read(&earlier).unwrap(), [3, 4]);
        assert_eq!(device.read(&x).unwrap(), [7, 3]);
    }
}

#[test]
fn a_view_is_written_back_into_its_storage() {
    for device in Device::on_each_side() {
        let x = device.vector(&[1, 2, 3, 4]);
        overwrite(&device, &device.strided(&x, &[2], &[2], 1));
        assert_eq!(device.read(&x).unwrap(), [1, 7, 3, 4]);
    }
}
