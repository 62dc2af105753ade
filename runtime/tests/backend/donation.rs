//! Arguments that a run consumes.

use crate::{floats, load};
use opwright_ir::{DType, HostTensor};
use opwright_runtime::backend::{Backend, BackendError, Buffer, Executable};

const LENGTH: i64 = 1 << 18;

/// Adds its second argument to its first, in place.
pub fn accumulate(backend: &dyn Backend) -> Executable {
    let vector = format!("tensor<{LENGTH}xf32>");
    let module = format!(
        r#"func.func @main(%x: {vector} {{tf.aliasing_output = 0 : i32}} loc("x"), %y: {vector})
            -> {vector} {{
            %sum = stablehlo.add %x, %y : {vector}
            return %sum : {vector}
        }}"#
    );
    backend.compile(&module, &vec![(DType::F32, vec![LENGTH]); 2]).unwrap()
}

pub fn filled(value: f32) -> HostTensor {
    floats(&[LENGTH], &vec![value; LENGTH as usize])
}

fn add(backend: &dyn Backend, executable: &Executable, x: &Buffer, y: &Buffer) -> Buffer {
    backend.execute(executable, &[x.clone(), y.clone()]).unwrap().remove(0)
}

/// [`accumulate`], a buffer of 1 that was uploaded, and one of 2 that was computed.
fn prepare(backend: &dyn Backend) -> (Executable, Buffer, Buffer) {
    let (executable, one) = (accumulate(backend), backend.upload(filled(1.0)).unwrap());
    let two = add(backend, &executable, &backend.upload(filled(1.0)).unwrap(), &one);
    (executable, one, two)
}

#[test]
fn a_later_use_of_a_donated_buffer_is_an_error() {
    let backend = load();
    let (executable, one, computed) = prepare(&*backend);
    for donor in [computed, backend.upload(filled(2.0)).unwrap()] {
        let sum = add(&*backend, &executable, &donor, &one);
        assert_eq!(backend.wait(&donor), Err(BackendError::Donated));
        assert_eq!(backend.download(&donor), Err(BackendError::Donated));
        for arguments in [[donor.clone(), sum.clone()], [sum.clone(), donor]] {
            let error = backend.execute(&executable, &arguments).unwrap_err();
            assert_eq!(error, BackendError::Donated);
        }
        assert_eq!(backend.download(&sum).unwrap(), filled(3.0));
    }
    assert_eq!(backend.download(&one).unwrap(), filled(1.0));
}

#[test]
fn a_refused_call_donates_nothing() {
    let backend = load();
    let (executable, _, two) = prepare(&*backend);
    let short = backend.upload(floats(&[1], &[1.0])).unwrap();
    backend.execute(&executable, &[two.clone(), short]).unwrap_err();
    assert_eq!(backend.download(&two).unwrap(), filled(2.0));
}

#[test]
fn a_donor_may_also_be_another_argument() {
    let backend = load();
    let (executable, _, two) = prepare(&*backend);
    assert_eq!(backend.download(&add(&*backend, &executable, &two, &two)).unwrap(), filled(4.0));
    assert_eq!(backend.wait(&two), Err(BackendError::Donated));
}

#[test]
fn earlier_runs_and_downloads_keep_the_old_value() {
    let backend = load();
    let (executable, one, two) = prepare(&*backend);
    let before = backend.download(&two).unwrap();
    let mut chain = backend.upload(filled(0.0)).unwrap();
    for _ in 0..25 {
        chain = add(&*backend, &executable, &chain, &two);
    }
    assert_eq!(backend.download(&add(&*backend, &executable, &two, &one)).unwrap(), filled(3.0));
    assert_eq!((before, backend.download(&chain).unwrap()), (filled(2.0), filled(50.0)));
}

#[test]
fn a_download_that_races_a_donation_is_whole_or_an_error() {
    let backend = load();
    let (executable, one, mut donor) = prepare(&*backend);
    for value in 2..40 {
        let (expected, began) = (filled(value as f32), std::sync::Barrier::new(2));
        donor = std::thread::scope(|scope| {
            scope.spawn(|| {
                began.wait();
                while let Ok(tensor) = backend.download(&donor) {
                    assert_eq!(tensor, expected);
                }
                assert_eq!(backend.download(&donor), Err(BackendError::Donated));
            });
            began.wait();
            add(&*backend, &executable, &donor, &one)
        });
    }
    assert_eq!(backend.download(&donor).unwrap(), filled(40.0));
}
