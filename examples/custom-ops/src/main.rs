//! Runs this crate's ops on XLA, beside the built-in ones.

use opwright::{HostTensor, Options};

fn main() -> opwright::Result<()> {
    opwright::fetch_plugin(|notice| eprintln!("{notice}"))?;
    let ops = opwright::default_ops().with(custom_ops::OPS)?;
    let runtime = opwright::start_with(Options::default(), ops)?;
    let call = |op, args| -> opwright::Result<_> {
        Ok(runtime.call(op, args)?.remove(0).into_tensor().expect("the op returns a tensor"))
    };

    let x = runtime.upload(HostTensor::from_slice(&[2], &[1.0_f32, 2.0])?)?;
    let weight = HostTensor::from_slice(&[3, 2], &[1.0_f32, 1.0, -1.0, 0.0, 2.0, -3.0])?;
    let y = call("mylib::feed_forward", vec![x.into(), runtime.upload(weight)?.into()])?;
    println!("feed_forward: {:?}", runtime.download(&y)?.as_slice::<f32>()?);

    let lengths = call("mylib::run_lengths", vec![y.into()])?;
    println!("run_lengths: {:?}", runtime.download(&lengths)?.as_slice::<i64>()?);
    println!("on the host: {:?}", runtime.report().fallbacks.keys());
    Ok(())
}
