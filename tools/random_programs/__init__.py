"""Random programs from the registry's ops, on the device and in eager PyTorch."""
