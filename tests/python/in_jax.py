"""What the tests' process for JAX runs. It loads neither PyTorch nor opwright."""


def call(folder, times, seed):
    from safetensors.numpy import load_file, save_file

    from examples.exported_in_jax import Exported

    model, inputs = Exported(folder / "module"), load_file(folder / "in.safetensors")
    outputs = [model(inputs, seed) for _ in range(times)][-1]

    given = inputs | model.weights | outputs
    for each in model.manifest["arguments"] + model.manifest["results"]:
        if each["kind"] in ("input", "weight", "output"):
            value = given[each["name"]]
            assert (value.dtype.name, list(value.shape)) == (each["dtype"], each["shape"]), each
    save_file(outputs, folder / "jax.safetensors")
